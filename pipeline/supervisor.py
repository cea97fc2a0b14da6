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
from collections.abc import Generator, Mapping
from contextlib import suppress
from typing import Any

from pipeline.errors import WorkerError

Message = dict[str, Any]

_START_WITHIN_S = 600
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _Child:
    def __init__(self, setup: Message) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            # -P, so that a `pipeline.py` in the user's folder is not taken for ours.
            [sys.executable, "-P", "-m", "pipeline.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ONE_THREAD,
            bufsize=0,
        )
        self._unread = b""
        self.key: str | None = None  # of the request in hand; None while starting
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
    setup: Message, requests: Mapping[str, Message], workers: int, stall_s: float
) -> Generator[tuple[str, Message], None, None]:
    """Yields each request's key with any number of `share` messages, then one with a `status`."""
    waiting = deque(requests)
    children: list[_Child] = []
    selector = selectors.DefaultSelector()

    def dismiss(child: _Child) -> None:
        children.remove(child)
        selector.unregister(child)
        child.stop()

    def lose(child: _Child, reason: str) -> tuple[str, Message]:
        dismiss(child)
        if child.key is None:
            raise WorkerError(f"A worker could not start: {reason}")
        return child.key, {"status": "failed", "reason": reason, "retry": True}

    try:
        while waiting or any(child.key for child in children):
            while waiting and len(children) < workers:
                children.append(_Child(setup))
                selector.register(children[-1], selectors.EVENT_READ, children[-1])
            readable = [key.data for key, _ in selector.select(timeout=0.5)]
            now_s = time.monotonic()
            for child in list(children):
                if child not in readable:
                    if now_s - child.heard_s > (stall_s if child.key else _START_WITHIN_S):
                        yield lose(child, f"stopped after {stall_s:g} s without progress")
                elif (messages := child.receive()) is None:
                    yield lose(child, f"the worker died ({child.cause_of_death()})")
                else:
                    for message in messages:
                        if "fatal" in message:
                            raise WorkerError(message["fatal"])
                        key = child.key
                        if "share" not in message and waiting:
                            child.key = waiting.popleft()
                            child.send(requests[child.key])
                        elif "share" not in message:
                            dismiss(child)
                        if key:
                            yield key, message
    finally:
        for child in list(children):
            dismiss(child)
        selector.close()
