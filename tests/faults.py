"""Rounds of real faults against extraction, shared by the tests and the benchmark.

Each round must leave readers only whole recordings and no worker alive, and a rerun must then
give the tables of a clean run.
"""

import os
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import pandas as pd
from pandas.testing import assert_frame_equal

import motionmill
from tests.support import COMMAND, children_of, drifting, encode, is_running, wait_for

TABLES = ("motion", "keyframes")
SETTINGS = {"decode.part_s": 1, "run.workers": 1}
# A mount namespace of its own gives a command a small or a read-only disk, even as root.
_APART = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
_ON_SMALL_DISK = 'mount -t tmpfs -o size=$0 x disk && "$@"; s=$?; cp -a disk/. .; exit $s'
_READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def can_mount():
    return shutil.which("unshare") and not subprocess.call([*_APART, "mount -t tmpfs x ."])


class Trial:
    """In the working folder."""

    def __init__(self):
        for seed, frames in enumerate((400, 150, 40, 5)):
            encode(Path(f"videos/{seed}.mp4"), drifting(frames, seed))
        shutil.copy("videos/2.mp4", "videos/copy.mp4")
        self._extract("clean")
        self._clean = {table: motionmill.open_store("clean").read(table) for table in TABLES}
        self._parts = len(list(Path("clean/tables").glob("*/*/*.parquet")))

    def round(self, fault, seed, store="store"):
        self._random, self._store, self._workers = Random(seed), store, set()
        getattr(self, fault)()
        wait_for(lambda: not any(map(is_running, self._workers)), seconds=5)
        self._check_readers()
        assert self._extract(store).failed == 0
        for table, clean in self._clean.items():
            assert_frame_equal(motionmill.open_store(store).read(table), clean, check_exact=True)
        assert motionmill.status(store).files == {"done": 5}
        shutil.rmtree("store", ignore_errors=True)

    def kill_parent(self):
        with self._started() as process:
            self._wait_a_while(process)
            process.kill()

    def kill_worker(self):
        with self._started() as process:
            for worker in self._wait_a_while(process):
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
            self._ends_cleanly(process, (0, 1, 2))

    def race(self):
        with self._started() as first:
            time.sleep(self._random.choice([0, self._random.random()]))
            with self._started() as second:
                self._wait_a_while(first)
                self._check_readers()
                self._ends_cleanly(second, [0])
            self._ends_cleanly(first, [0])

    def full_disk(self):
        Path("disk").mkdir(exist_ok=True)
        size = f"{self._random.randrange(8, 4 * self._parts)}k"
        with self._started("disk/store", [*_APART, _ON_SMALL_DISK, size]) as process:
            assert "No space left" in self._ends_cleanly(process, [2])

    def read_only(self):
        self._extract("store", f"videos/{self._random.choice('23')}.mp4")
        with self._started("store", [*_APART, _READ_ONLY, "store"]) as process:
            assert "Read-only" in self._ends_cleanly(process, [2])

    def outage(self):
        """The store must be on the S3 server that the environment names."""
        with relay_to(os.environ["AWS_ENDPOINT_URL"], self._random.randrange(200_000)) as url:
            changes = {"AWS_ENDPOINT_URL": url, "AWS_MAX_ATTEMPTS": "1"}
            with self._started(env=os.environ | changes) as process:
                self._ends_cleanly(process, [2])

    def _extract(self, store, videos="videos"):
        return motionmill.extract(
            videos, only=TABLES, store=store, settings=SETTINGS, progress=False
        )

    def _started(self, store=None, within=(), **options):
        command = [*COMMAND, "extract", "videos", f"--only={','.join(TABLES)}"]
        command += [
            f"--store={store or self._store}",
            *(f"--set={k}={v}" for k, v in SETTINGS.items()),
        ]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*within, *command], **pipes, **options)

    def _wait_a_while(self, process):
        """Either some time into its start, or some way through its writing. Gives its workers."""
        parts, delay_s = self._random.randrange(self._parts), self._random.random() / 50
        if self._random.random() < 0.25:
            parts, delay_s = 0, 50 * delay_s

        def has_come_so_far():
            written = len(list(Path("store/tables").glob("*/*/*.parquet")))
            return written >= parts or process.poll() is not None

        wait_for(has_come_so_far)
        time.sleep(delay_s)
        workers = children_of(process) if process.poll() is None else []
        self._workers.update(workers)
        return workers

    def _ends_cleanly(self, process, statuses):
        said = process.communicate()[1]
        assert process.returncode in statuses, said
        assert "Traceback" not in said, said
        return said

    def _check_readers(self):
        for table, clean in self._clean.items():
            with suppress(motionmill.UsageError if self._has_not_begun() else ()):
                store = motionmill.open_store(self._store)
                rows = store.read(table)
                expected = clean[clean["video"].isin(rows["video"])].reset_index(drop=True)
                assert_frame_equal(rows, expected, check_exact=True, check_dtype=len(rows) > 0)
                if Path(store.path(table)).is_dir():  # as other programs read it
                    raw = pd.read_parquet(store.path(table))
                    key = ["recording", "keyframe" if table == "keyframes" else "frame"]
                    assert raw.empty or not raw.duplicated(key).any()

    def _has_not_begun(self):
        return not Path(self._store, "settings.json").exists()


@contextmanager
def relay_to(url, budget_bytes):
    """Passes connections on to `url`, and drops them all once that much has been sent."""
    left = [budget_bytes]

    def pour(source, sink, counts):
        with suppress(OSError):
            while data := source.recv(1024):
                left[0] -= counts * len(data)
                if left[0] < 0:
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def handle(client, *_):
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pour, args=(server, client, False), daemon=True).start()
            pour(client, server, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()
