"""Kills and freezes real processes, all of which these tests started."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import motionmill
from tests.support import (
    COMMAND,
    children_of,
    cli,
    drifting,
    encode,
    is_running,
    person_clip,
    snapshot,
    wait_for,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds workers through /proc")


def start(*flags):
    command = [
        *COMMAND,
        "extract",
        "videos",
        "--json",
        "--workers=1",
        "--set=decode.part_s=1",
        *flags,
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def published():
    return list(Path("motionmill-store/tables").glob("*/*/*.parquet"))


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [(signal.SIGSEGV, "Segmentation fault"), (signal.SIGSTOP, "without progress")],
)
def test_a_crash_or_hang_fails_one_recording_which_the_next_run_finishes(trouble, reason):
    encode(Path("videos/large.mp4"), drifting(1500))
    encode(Path("videos/small.mp4"), drifting(3))
    with start("--only=motion", "--set=run.stall_s=3") as process:
        wait_for(published)
        os.kill(children_of(process)[0], trouble)
        result = json.loads(process.communicate()[0])
    assert (process.returncode, result["done"]) == (1, 1)
    assert reason in result["failures"]["large.mp4"]
    assert motionmill.extract("videos", only="motion").done == 1
    assert motionmill.status().files == {"done": 2}


def test_after_kills_at_many_moments_a_rerun_goes_on_and_gives_the_same_tables():
    person_clip(Path("videos/long.mp4"), "walk", seconds=12)
    person_clip(Path("videos/short.mp4"), actor=2)
    kept = {}
    for more_files, delay_s in ((0, 0.3), (0, 1), (1, 0), (6, 0), (9, 0.05)):
        enough = len(published()) + more_files
        with start() as process:
            wait_for(lambda: len(published()) >= enough)  # noqa: B023
            time.sleep(delay_s)
            workers = children_of(process)
            process.kill()
        wait_for(lambda: not any(map(is_running, workers)), seconds=10)  # noqa: B023
        kept |= snapshot("motionmill-store/tables")

    assert "goes on from part" in motionmill.extract("videos", dry_run=True).planned[0]["why"]
    assert motionmill.extract("videos").failed == 0
    assert kept.items() <= snapshot("motionmill-store/tables").items()
    motionmill.extract("videos", store="unbroken", settings={"decode.part_s": 1})
    resumed, unbroken = motionmill.open_store(), motionmill.open_store("unbroken")
    for table in unbroken.tables:
        assert_frame_equal(resumed.read(table), unbroken.read(table), check_exact=True)


def test_a_store_that_cannot_be_written_stops_the_run_and_blames_no_recording():
    encode(Path("videos/a.mp4"), drifting(3))
    Path("nothing").mkdir()
    motionmill.extract("nothing")
    Path(motionmill.open_store().path("motion")).symlink_to("nowhere")
    result = cli("extract", "videos", "--only=motion")
    assert result.returncode == 2
    assert "Cannot write" in result.stderr
    assert "failed" not in motionmill.status().files
