"""Ctrl-C ends a command at once. Every write is atomic, so nothing needs to be waited for."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_GRACE_S = 1.2  # to note the last finished recordings, and to put the cursor back
_SHOW_CURSOR = "\x1b[?25h"
_ending = threading.Lock()


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Python acts on a signal only between bytecodes, so a thread listens for it too."""
    ours, interpreters = socket.socketpair()
    interpreters.setblocking(False)

    def watch() -> None:
        with ours:
            while numbers := ours.recv(64):
                if signal.SIGINT in numbers:
                    time.sleep(_GRACE_S)
                    _stop()

    before = signal.set_wakeup_fd(interpreters.fileno())
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        _stop()
    finally:
        signal.set_wakeup_fd(before)
        interpreters.close()


def _stop() -> NoReturn:
    with _ending:
        start = f"{_SHOW_CURSOR}\r" if sys.stderr.isatty() else ""
        os.write(2, f"{start}Stopped. Finished work is kept; run it again to go on.\n".encode())
        os._exit(128 + signal.SIGINT)
