"""Which path holds which recording. Writers append segments, and the newest row wins."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Literal, NamedTuple

import pyarrow as pa

from storage.files import Folder

Status = Literal["pending", "done", "skipped", "failed", "truncated", "unreachable"]

_COMPACT_ABOVE_SEGMENTS = 8


class Entry(NamedTuple):
    """One file, as seen under one source folder."""

    source: str
    path: str
    size_bytes: int
    modified_s: float
    recording: str | None = None
    status: Status = "pending"
    reason: str | None = None
    attempts: int = 0
    retry: bool = False  # whether another attempt could end differently
    attempted: str | None = None  # the table versions that have failed, with spaces between
    subject: str | None = None
    camera: str | None = None
    present: bool = True  # whether the last listing of its source had it
    revision: int = 0  # orders rows without trusting the clocks of different machines
    is_series: bool = False  # `path` then names several files, one for each frame

    @property
    def location(self) -> str:
        return f"{self.source.rstrip('/')}/{self.path}"

    @property
    def stamp(self) -> tuple[int, float]:
        """While this is unchanged, the bytes are taken to be."""
        return self.size_bytes, self.modified_s

    @property
    def has_failed(self) -> bool:
        return self.status in ("failed", "truncated", "unreachable")

    def has_failed_at(self, versions: Iterable[str | None]) -> bool:
        return set(versions) <= set((self.attempted or "").split())


_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_SCHEMA = pa.schema(
    (name, _TYPES.get(kind, pa.string())) for name, kind in Entry.__annotations__.items()
)


class Catalogue:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._last_read: dict[str, list[Entry]] = {}  # a segment never changes

    def entries(self) -> list[Entry]:
        """The current row of each source and path."""
        return _newest(self._segments().values())

    def append(self, entries: Sequence[Entry]) -> None:
        if entries:
            table = pa.table(list(zip(*entries, strict=True)), schema=_SCHEMA)
            name = f"catalogue/{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.parquet"
            self._folder.publish_parquet(name, table)

    def compact(self) -> None:
        """Merge the segments. Safe beside readers, writers and other compactions."""
        if len(self._folder.names("catalogue")) > _COMPACT_ABOVE_SEGMENTS:
            self.rewrite(lambda entry: True)

    def rewrite(self, keep: Callable[[Entry], bool]) -> None:
        """As one segment, with nothing left of the other files."""
        segments = self._segments()
        self.append(list(filter(keep, _newest(segments.values()))))
        for name in segments:
            self._folder.remove(f"catalogue/{name}")

    def history(self) -> list[Entry]:
        """Every row that has not been merged away, with those of files since replaced."""
        return [row for segment in self._segments().values() for row in segment]

    def _segments(self) -> dict[str, list[Entry]]:
        # List until nothing is new: a segment that vanishes has gone into a newer one.
        segments: dict[str, list[Entry]] = {}
        while unread := set(self._folder.names("catalogue")) - set(segments):
            for name in unread:
                segments[name] = self._last_read.get(name) or self._read(name)
        self._last_read = segments
        return dict(sorted(segments.items()))

    def _read(self, name: str) -> list[Entry]:
        if not name.endswith(".parquet"):
            return []
        try:
            columns = self._folder.read_parquet(f"catalogue/{name}").to_pydict()
        except FileNotFoundError:
            return []
        # A column that a segment's writer did not know has its default.
        defaults = {field: repeat(value) for field, value in Entry._field_defaults.items()}
        return list(map(Entry, *((defaults | columns)[field] for field in Entry._fields)))


def _newest(segments: Iterable[list[Entry]]) -> list[Entry]:
    rows = sorted((row for segment in segments for row in segment), key=lambda row: row.revision)
    by_name = {(row.source, row.path): row for row in rows}
    if len({source for source, _ in by_name}) == 1:
        return sorted(by_name.values(), key=lambda row: row.path)
    # A file seen through a folder and through its parent has two names but one state.
    by_location = {row.location: row for row in rows}
    entries = []
    for (source, path), row in sorted(by_name.items()):
        state = by_location[row.location]
        if state is not row:
            row = state._replace(source=source, path=path, subject=row.subject, camera=row.camera)
        entries.append(row)
    return entries


def video_names(entries: Iterable[Entry]) -> dict[str, list[str]]:
    """The names that readers show for each recording that has not been replaced.

    A deleted file keeps its name, since footage often goes once its features are stored. A
    renamed file loses its old one. No two recordings share a name: namesakes from different
    sources go by their full paths.
    """
    outermost = {entry.location: entry for entry in sorted(entries, key=lambda e: len(e.path))}
    present = {entry.recording for entry in outermost.values() if entry.present}
    shown = [
        (entry.recording, entry)
        for entry in outermost.values()
        if entry.recording and (entry.present or entry.recording not in present)
    ]
    claims = Counter(path for _, path in {(recording, entry.path) for recording, entry in shown})
    names: dict[str, set[str]] = {}
    for recording, entry in shown:
        name = entry.path if claims[entry.path] == 1 else entry.location
        names.setdefault(recording, set()).add(name)
    return {recording: sorted(paths) for recording, paths in names.items()}
