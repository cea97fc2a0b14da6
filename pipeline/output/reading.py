"""Reads a table as users see it: whole recordings that were not replaced, under their names."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from math import inf
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UsageError, suggestion
from pipeline.labels import plain
from pipeline.threads import map_ahead
from storage.catalogue import video_names
from storage.store import Store
from storage.tables import Part, Table

if TYPE_CHECKING:
    import pandas as pd

_THREADS = 4
_CLIPS_AT_ONCE = 4


def to_frame(rows: pa.Table) -> "pd.DataFrame":
    import pandas as pd

    # Nullable, or a frame with nobody in it would turn track numbers into floats.
    frame: pd.DataFrame = rows.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
    return frame


def read_table(
    store: Store,
    table: Table,
    *,
    videos: Collection[str] | None = None,
    columns: Sequence[str] | None = None,
    start_s: float = 0,
    end_s: float = inf,
) -> pa.RecordBatchReader:
    """In order of video, then time. Holds a few parts in memory at a time."""
    stored = table.schema()
    schema = stored.insert(0, pa.field("video", pa.string()))
    if "time_s" in schema.names:
        times, reaches_start = ["time_s"], pc.field("time_s") >= start_s
    else:
        times, reaches_start = ["start_s", "end_s"], pc.field("end_s") > start_s
    for column in columns or ():
        if column not in schema.names:
            raise UsageError(
                f"{table.name} has no column {column!r}.{suggestion(column, schema.names)}"
            )
    if columns is not None:
        schema = pa.schema(map(schema.field, dict.fromkeys(["video", *columns])))
    needed = None if columns is None else list(dict.fromkeys([*schema.names[1:], *times]))

    names = video_names(store.catalogue.entries())
    named = sorted((name, recording) for recording in names for name in names[recording])
    if videos is not None:
        wanted, known = set(map(plain, videos)), {plain(name) for name, _ in named}
        for video in sorted(wanted - known):
            raise UsageError(f"The store has no video {video!r}.{suggestion(video, known)}")
        named = [(name, recording) for name, recording in named if plain(name) in wanted]
    parts = table.complete()
    pieces = [(name, part) for name, recording in named for part in parts.get(recording, [])]

    def read_part(part: Part) -> pa.Table:
        if (start_s, end_s) == (0, inf):
            return table.read(part, needed)
        if _overlaps(table, part, start_s, end_s):
            return table.read(part, needed).filter(reaches_start & (pc.field(times[0]) < end_s))
        return stored.empty_table().select(needed or stored.names)

    def read_together(chunk: Sequence[tuple[str, Part]]) -> list[pa.RecordBatch]:
        tables = [read_part(part) for _, part in chunk]
        owners = np.arange(len(chunk)).repeat(list(map(len, tables)))
        video = pa.array([name for name, _ in chunk]).take(owners)
        rows = pa.concat_tables(tables).add_column(0, "video", video)
        return list(rows.select(schema.names).to_batches())

    def batches() -> Iterator[pa.RecordBatch]:
        # A clip is small. A part of a long recording may not be, so it ends its chunk.
        ends = (
            n for n, (_, part) in enumerate(pieces, 1) if not (part.last and n % _CLIPS_AT_ONCE)
        )
        chunks = [pieces[a:b] for a, b in pairwise(sorted({0, *ends, len(pieces)}))]
        if len(chunks) == 1:
            return iter(read_together(chunks[0]))
        return chain.from_iterable(map_ahead(read_together, chunks, _THREADS, 2 * _THREADS))

    return pa.RecordBatchReader.from_batches(schema, batches())


def _overlaps(table: Table, part: Part, start_s: float, end_s: float) -> bool:
    before = Part(part.recording, part.number - 1, last=False)
    begins_s = table.footer(before)["end_s"] if part.number else 0
    return bool(begins_s < end_s and (part.last or start_s < table.footer(part)["end_s"]))
