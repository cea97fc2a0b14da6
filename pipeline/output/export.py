"""Writes rows to a user's Parquet or CSV file, which appears whole or not at all."""

import base64
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.spreadsheet import defused

_ROW_GROUP_BYTES = 64 << 20


def check_destination(out: str | Path, suffixes: Sequence[str] = (".parquet", ".csv")) -> Path:
    path = Path(out).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{out} must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")
    return path


def write_rows(rows: pa.RecordBatchReader, out: str | Path) -> int:
    """Returns how many there were."""
    path = check_destination(out)
    write = _write_csv if path.suffix.lower() == ".csv" else _write_parquet
    with replacing(path) as file:
        return write(rows, file)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")  # which tells a format
    try:
        with temporary.open("wb") as file:
            yield file
        temporary.replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def _write_parquet(rows: pa.RecordBatchReader, file: object) -> int:
    count = size = 0
    group = []
    with pq.ParquetWriter(file, rows.schema, compression="zstd") as writer:
        for batch in rows:
            group.append(batch)
            count, size = count + len(batch), size + batch.get_total_buffer_size()
            if size > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        writer.write_table(pa.Table.from_batches(group, rows.schema))
    return count


def _write_csv(rows: pa.RecordBatchReader, file: object) -> int:
    def cells(batch: pa.RecordBatch) -> pa.Table:
        return pa.table(list(map(_as_cells, batch.columns)), batch.schema.names)

    count, schema = 0, cells(pa.RecordBatch.from_pylist([], rows.schema)).schema
    with pyarrow.csv.CSVWriter(file, schema) as writer:
        for batch in rows:
            writer.write_table(cells(batch))
            count += len(batch)
    return count


def _as_cells(column: pa.Array) -> pa.Array:
    """Lists become JSON, and bytes base64."""
    if pa.types.is_string(column.type):
        return defused(column)
    if pa.types.is_list(column.type):
        lists = column.cast(pa.list_(pa.string()))
        offsets = pc.subtract(lists.offsets, 0)  # a copy, since a slice cannot take a mask
        items = lists.values.fill_null("null")
        inner = pc.binary_join(pa.ListArray.from_arrays(offsets, items, mask=lists.is_null()), ",")
        return pc.binary_join_element_wise("[", inner, "]", "")
    if pa.types.is_binary(column.type):
        return pa.array([base64.b64encode(each) for each in column.to_pylist()], pa.string())
    return column
