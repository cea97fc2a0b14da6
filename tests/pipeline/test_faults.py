"""Kills, races and bad disks. Every process that is signalled was started here."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import motionmill
from tests.faults import Trial, can_mount
from tests.support import COMMAND, children_of, drifting, encode, is_running, snapshot, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds workers through /proc")


@pytest.mark.parametrize("fault", ["kill_parent", "kill_worker", "race", "full_disk", "read_only"])
def test_readers_see_whole_recordings_and_a_rerun_ends_as_a_clean_run_does(fault):
    if fault in ("full_disk", "read_only") and not can_mount():
        pytest.skip("needs a mount namespace")
    trial = Trial()
    for seed in range(2):
        trial.round(fault, seed)


def extracting():
    command = [*COMMAND, "extract", "videos", "--only=motion", "--set=decode.part_s=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell makes its background jobs ignore Ctrl-C.
    return subprocess.Popen(
        command, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )


def parts():
    return {k: v for k, v in snapshot("motionmill-store/tables").items() if k.suffix == ".parquet"}


def test_ctrl_c_stops_with_one_line_and_keeps_finished_work():
    encode(Path("videos/long.mp4"), drifting(3000))
    with extracting() as process:
        wait_for(lambda: any(Path("motionmill-store/tables").glob("*/*/*.parquet")))
        workers = children_of(process)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[0]
    assert process.returncode == 130
    assert said == "Stopped. Finished work is kept; run it again to go on.\n"
    assert not any(map(is_running, workers))
    kept = parts()
    assert motionmill.extract("videos", only="motion").done == 1
    assert kept.items() < parts().items()


def test_ctrl_c_stops_even_native_code_that_would_never_return():
    script = (
        "import hashlib, signal\nfrom motionmill.interrupts import stopping_promptly\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with stopping_promptly():\n"
        "    print(flush=True); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_a_frozen_worker_does_not_outlive_its_parent():
    encode(Path("videos/long.mp4"), drifting(3000))
    with extracting() as process:
        wait_for(lambda: any(Path("motionmill-store/tables").glob("*/*/*.parquet")))
        [worker] = children_of(process)
        os.kill(worker, signal.SIGSTOP)
        process.kill()
    assert wait_for(lambda: not is_running(worker), seconds=10)
