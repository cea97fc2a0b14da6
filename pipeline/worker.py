"""The child process. Reads JSON lines: a setup, then recordings. Answers each with JSON lines."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import cv2

from pipeline.decoding import UnreadableError
from pipeline.errors import USER_ERRORS
from pipeline.inputs import has_changed
from pipeline.recording import ChangedError, RecordingPass
from pipeline.settings import load_settings
from pipeline.versions import require_versions
from storage.catalogue import Entry
from storage.files import access_errors, cause
from storage.store import Store
from storage.tables import Extent

_HEARTBEAT_S = 0.2


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # native libraries print where they like
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    heard_s = 0.0

    def reply(**message: Any) -> None:
        print(json.dumps(message), file=replies)

    def heartbeat(share: float) -> None:
        nonlocal heard_s
        if time.monotonic() - heard_s > _HEARTBEAT_S:
            heard_s = time.monotonic()
            reply(share=share)

    try:
        recording_pass = _set_up(**requests.get())
        reply(ready=True)
        while True:
            request = requests.get()
            held = {table: Extent(*extent) for table, extent in request["held"].items()}
            reply(**_attempt(recording_pass, Entry(*request["entry"]), held, heartbeat))
    except USER_ERRORS as error:  # a full disk or missing weights would fail every recording
        reply(fatal=str(error))


def _listen(requests: SimpleQueue[dict[str, Any]]) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    os._exit(0)  # the parent has finished or died; no work may outlive it


def _set_up(
    store: str, settings: dict[str, Any], versions: dict[str, str], threads: int
) -> RecordingPass:
    cv2.setNumThreads(1)
    loaded = load_settings(overrides=settings)
    require_versions(loaded, versions)
    opened = Store(store)
    tables = {table: opened.table(table, version) for table, version in versions.items()}
    return RecordingPass(tables, loaded, threads)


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
