"""Notes in the catalogue what becomes of a shard's files."""

import time
from typing import Any

from pipeline.extraction.shard import Shard
from storage.catalogue import Entry

_RECORD_EVERY_S = 5


class Ledger:
    """Gathers catalogue rows and writes them every few seconds. A kill loses only hashes."""

    def __init__(self, shard: Shard) -> None:
        self._catalogue = shard.store.catalogue
        self._planned = set(shard.planned.values())
        self._unwritten: list[Entry] = []
        self._written_s = time.monotonic()

    def note(self, entry: Entry) -> Entry:
        self._unwritten.append(entry := entry._replace(revision=entry.revision + 1))
        if time.monotonic() - self._written_s > _RECORD_EVERY_S:
            self.flush()
        return entry

    def close_entry(
        self, entry: Entry, status: Any, reason: str | None = None, retry: bool = False
    ) -> Entry:
        # Versions add up, or runs that ask for different tables would take turns for ever.
        attempted = " ".join(sorted(self._planned.union((entry.attempted or "").split())))
        return self.note(
            entry._replace(
                status=status,
                reason=reason,
                retry=retry,
                attempts=0 if status == "done" else entry.attempts + 1,
                attempted=None if status == "done" else attempted,
            )
        )

    def flush(self) -> None:
        self._catalogue.append(self._unwritten)
        self._unwritten, self._written_s = [], time.monotonic()

    close = flush
