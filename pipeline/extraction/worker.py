"""The child process. Reads JSON lines: a setup, then recordings. Answers each with JSON lines."""

import ctypes
import gc
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

import cv2

from features.contract import Runtime
from pipeline.errors import USER_ERRORS
from pipeline.extraction.recording import ChangedError, RecordingPass
from pipeline.settings import load_settings
from pipeline.sources.decoding import UnreadableError
from pipeline.sources.inputs import has_changed
from pipeline.versions import require_versions
from storage.catalogue import Entry
from storage.locations import access_errors, cause
from storage.store import Store
from storage.tables import Extent

_HEARTBEAT_S = 0.2
_ON_PARENTS_DEATH = 1  # PR_SET_PDEATHSIG


def main() -> None:
    if sys.platform == "linux":  # even if native code has hung, and `_listen` cannot run
        ctypes.CDLL(None).prctl(_ON_PARENTS_DEATH, signal.SIGKILL)
    gc.set_threshold(50_000)  # imports and rows make a great many objects, but few cycles
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # native libraries print where they like
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    replying = threading.Lock()

    def reply(**message: Any) -> None:
        with replying:
            print(json.dumps(message), file=replies)

    def serve(recording_pass: RecordingPass) -> None:
        while True:
            request = requests.get()
            answer = partial(reply, key=request["key"])
            held = {table: Extent(*extent) for table, extent in request["held"].items()}
            try:
                entry = Entry(*request["entry"])
                answer(**_attempt(recording_pass, entry, held, _throttled(answer)))
            except USER_ERRORS as error:  # a full disk or bad weights would fail every recording
                reply(fatal=str(error))

    setup = requests.get()
    lanes = setup.pop("lanes")
    try:
        recording_pass = _set_up(**setup)
    except USER_ERRORS as error:
        return reply(fatal=str(error))
    for _ in range(lanes - 1):
        threading.Thread(target=serve, args=(recording_pass,), daemon=True).start()
    reply(ready=True)
    return serve(recording_pass)


def _throttled(answer: Callable[..., None]) -> Callable[[float], None]:
    heard_s = 0.0

    def heartbeat(share: float) -> None:
        nonlocal heard_s
        if time.monotonic() - heard_s > _HEARTBEAT_S:
            heard_s = time.monotonic()
            answer(share=share)

    return heartbeat


def _listen(requests: SimpleQueue[dict[str, Any]]) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    os._exit(0)  # the parent has finished or died; no work may outlive it


def _set_up(
    store: str, settings: dict[str, Any], versions: dict[str, str], **runtime: Any
) -> RecordingPass:
    cv2.setNumThreads(1)
    loaded = load_settings(overrides=settings)
    require_versions(loaded, versions)
    opened = Store(store)
    tables = {table: opened.table(table, version) for table, version in versions.items()}
    return RecordingPass(tables, loaded, Runtime(**runtime))


def _attempt(
    recording_pass: RecordingPass,
    entry: Entry,
    held: dict[str, Extent],
    heartbeat: Callable[[float], None],
) -> dict[str, Any]:
    try:
        return {"status": "done", "reason": recording_pass.run(entry, held, heartbeat)}
    except USER_ERRORS:
        raise
    except UnreadableError as error:
        with suppress(*access_errors()):
            if has_changed(entry):  # a file that is still being copied looks cut off
                return {"status": "failed", "reason": str(ChangedError())}
        return {"status": error.status, "reason": str(error)}
    except access_errors() as error:
        return {
            "status": "unreachable",
            "reason": f"cannot be read ({cause(error)})",
            "retry": True,
        }
    except Exception as error:
        return {"status": "failed", "reason": f"{type(error).__name__}: {error}", "retry": True}


if __name__ == "__main__":
    main()
