"""Numbered, immutable JSON entries. Of two writers of one number, one wins and one retries."""

from collections.abc import Callable
from typing import Any

from storage.files import Folder


class Journal:
    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self._name = name

    def latest(self) -> Any:
        return self._read(self._last_number())

    def update(self, change: Callable[[Any], Any]) -> Any:
        """Append `change` of the latest entry, which is None at first, unless they are equal."""
        while True:
            before = self._read(number := self._last_number())
            if (after := change(before)) == before:
                return after
            self._folder.publish_json(self._file(number + 1), after)
            if self._read(number + 1) == after:
                return after

    def drop_history(self) -> None:
        for number in range(1, self._last_number()):
            self._folder.remove(self._file(number))

    def _last_number(self) -> int:
        stems = (name.removesuffix(".json") for name in self._folder.names(self._name))
        return max((int(stem) for stem in stems if stem.isdecimal()), default=0)

    def _read(self, number: int) -> Any:
        return self._folder.read_json(self._file(number)) if number else None

    def _file(self, number: int) -> str:
        return f"{self._name}/{number:06d}.json"
