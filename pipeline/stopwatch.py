"""Shares out a part's time among the tables that it went to."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Stopwatch:
    """Time goes to the innermost name alone."""

    def __init__(self) -> None:
        self.took_s: dict[str, float] = defaultdict(float)
        self._name, self._since_s = "", time.perf_counter()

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
        now_s, before = time.perf_counter(), self._name
        self.took_s[before] += now_s - self._since_s
        self._name, self._since_s = name, now_s
        return before
