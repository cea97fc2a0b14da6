"""Runs requests in child processes, so that a crash or hang in native code costs one request."""

import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pipeline.errors import WorkerError

Message = dict[str, Any]

_START_WITHIN_S = 600
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}  # or memory that one thread frees is lost to the others


class _Child:
    def __init__(self, setup: Message) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            # -P, so that a `pipeline.py` in the user's folder is not taken for ours.
            [sys.executable, "-P", "-m", "pipeline.extraction.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ONE_THREAD | _ONE_HEAP,
            bufsize=0,
        )
        self._unread = b""
        self.is_ready = False
        self.keys: list[str] = []  # of the requests in hand
        self.heard_s = time.monotonic()
        self.send(setup)

    def fileno(self) -> int:
        assert self._process.stdout
        return self._process.stdout.fileno()

    def send(self, message: Message) -> None:
        assert self._process.stdin
        self.heard_s = time.monotonic()
        with suppress(BrokenPipeError):  # `receive` will tell of its death
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def receive(self) -> list[Message] | None:
        """None once the child is dead."""
        if not (data := os.read(self.fileno(), 1 << 16)):
            return None
        self.heard_s = time.monotonic()
        *lines, self._unread = (self._unread + data).split(b"\n")
        return [json.loads(line) for line in lines]

    def cause_of_death(self) -> str:
        if (code := self._process.wait()) < 0:
            return signal.strsignal(-code) or f"signal {-code}"
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return last_line or f"exit status {code}"

    def stop(self) -> None:
        with self._process, self._log:
            self._process.kill()


def supervise(
    setup: Message, requests: Mapping[str, Message], workers: int, stall_s: float, lanes: int = 1
) -> Generator[tuple[str, Message], None, None]:
    """Yields each request's key with any number of `share` messages, then one with a `status`.

    A child has up to `lanes` requests in hand. If it is lost with several, each is then run alone.
    """
    waiting = deque(requests)
    suspects: set[str] = set()
    children: list[_Child] = []
    selector = selectors.DefaultSelector()

    def dismiss(child: _Child) -> None:
        children.remove(child)
        selector.unregister(child)
        child.stop()

    def lose(child: _Child, reason: str) -> Iterator[tuple[str, Message]]:
        dismiss(child)
        if not child.is_ready:
            raise WorkerError(f"A worker could not start: {reason}")
        if len(child.keys) == 1:
            yield child.keys[0], {"status": "failed", "reason": reason, "retry": True}
        else:
            suspects.update(child.keys)
            waiting.extendleft(child.keys)

    def keep_busy(child: _Child) -> None:
        while waiting and len(child.keys) < lanes:
            if child.keys and not suspects.isdisjoint([waiting[0], *child.keys]):
                break
            child.keys.append(key := waiting.popleft())
            child.send({"key": key, **requests[key]})
        if not child.keys:
            dismiss(child)

    try:
        while waiting or any(child.keys for child in children):
            while waiting and len(children) < workers:
                children.append(_Child({"lanes": lanes, **setup}))
                selector.register(children[-1], selectors.EVENT_READ, children[-1])
            readable = [key.data for key, _ in selector.select(timeout=0.5)]
            now_s = time.monotonic()
            for child in list(children):
                if child not in readable:
                    if now_s - child.heard_s > (stall_s if child.is_ready else _START_WITHIN_S):
                        yield from lose(child, f"stopped after {stall_s:g} s without progress")
                elif (messages := child.receive()) is None:
                    yield from lose(child, f"the worker died ({child.cause_of_death()})")
                else:
                    for message in messages:
                        if "fatal" in message:
                            raise WorkerError(message["fatal"])
                        child.is_ready, key = True, message.pop("key", None)
                        if "status" in message:
                            child.keys.remove(key)
                        if "share" not in message:
                            keep_busy(child)
                        if key:
                            yield key, message
    finally:
        for child in list(children):
            dismiss(child)
        selector.close()
