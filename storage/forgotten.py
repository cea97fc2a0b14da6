"""What a store must not take in again. Names are kept only as digests."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from storage.files import Folder, digest
from storage.journal import Journal

FORGOTTEN = "forgotten on request"


class Tombstones(NamedTuple):
    recordings: set[str]
    paths: set[str]
    subjects: set[str]

    def has_path(self, path: str) -> bool:
        return bool(self.paths) and _key(path) in self.paths

    def has_subject(self, subject: str | None) -> bool:
        return bool(subject and self.subjects and _key(subject) in self.subjects)


class Forgotten:
    def __init__(self, folder: Folder) -> None:
        self._journal = Journal(folder, "forgotten")

    def read(self) -> Tombstones:
        saved = self._journal.latest() or {}
        return Tombstones(*(set(saved.get(name, ())) for name in Tombstones._fields))

    def add(self, recordings: Iterable[str], paths: Iterable[str], subjects: Iterable[str]) -> None:
        new = Tombstones(set(recordings), set(map(_key, paths)), set(map(_key, subjects)))

        def grown(before: Any) -> Any:
            return {k: sorted({*v, *(before or {}).get(k, ())}) for k, v in new._asdict().items()}

        self._journal.update(grown)


def _key(name: str) -> str:
    return digest(name.casefold())
