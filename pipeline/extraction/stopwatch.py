"""Shares out a part's time among the tables that it went to."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Stopwatch:
    """Each thread's time goes to its innermost name alone."""

    def __init__(self) -> None:
        self.took_s: dict[str, float] = defaultdict(float)
        self._running: dict[int, tuple[str, float]] = {}  # each thread's name, and since when

    @contextmanager
    def charging(self, name: str) -> Iterator[None]:
        outer = self._switch(name)
        try:
            yield
        finally:
            self._switch(outer)

    def each(self, name: str, items: Iterable[T]) -> Iterator[T]:
        """Charges the making of each item, and not its use."""
        outer = self._switch(name)
        for item in items:
            self._switch(outer)
            yield item
            outer = self._switch(name)
        self._switch(outer)

    def _switch(self, name: str) -> str:
        now_s, thread = time.perf_counter(), threading.get_ident()
        before, since_s = self._running.get(thread, ("", now_s))
        self.took_s[before] += now_s - since_s
        self._running[thread] = name, now_s
        return before
