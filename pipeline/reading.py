"""Reads a table as users see it: whole recordings that were not replaced, under their names."""

from collections.abc import Collection, Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UsageError, suggestion
from pipeline.labels import plain
from storage.catalogue import video_names
from storage.store import Store
from storage.tables import Table

if TYPE_CHECKING:
    import pandas as pd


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
    """In order of video, then time. Holds one part in memory at a time."""
    stored = table.schema()
    schema = stored.insert(0, pa.field("video", pa.string()))
    for column in columns or ():
        if column not in schema.names:
            raise UsageError(
                f"{table.name} has no column {column!r}.{suggestion(column, schema.names)}"
            )
    if columns is not None:
        schema = pa.schema(map(schema.field, dict.fromkeys(["video", *columns])))
    needed = list(dict.fromkeys([*schema.names[1:], "time_s"]))

    names = video_names(store.catalogue.entries())
    named = sorted((name, recording) for recording in names for name in names[recording])
    if videos is not None:
        wanted, known = set(map(plain, videos)), {plain(name) for name, _ in named}
        for video in sorted(wanted - known):
            raise UsageError(f"The store has no video {video!r}.{suggestion(video, known)}")
        named = [(name, recording) for name, recording in named if plain(name) in wanted]
    parts = table.complete()
    is_window = (start_s, end_s) != (0, inf)

    def batches() -> Iterator[pa.RecordBatch]:
        for name, recording in named:
            for part in parts.get(recording, []):
                if is_window and (part_end_s := table.footer(part)["end_s"]) <= start_s:
                    continue
                rows = table.read(part, needed)
                if is_window:
                    rows = rows.filter(
                        (pc.field("time_s") >= start_s) & (pc.field("time_s") < end_s)
                    )
                rows = rows.add_column(0, "video", pa.repeat(name, len(rows)))
                yield from rows.select(schema.names).to_batches()
                if is_window and part_end_s >= end_s:
                    break

    return pa.RecordBatchReader.from_batches(schema, batches())
