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

_ROW_GROUP_BYTES, _CSV_GROUP_BYTES = 64 << 20, 1 << 20
_MOST_BATCHES = 256  # a wide one takes far more memory than its values do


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
    count = 0
    with pq.ParquetWriter(file, rows.schema, compression="zstd") as writer:
        for group in _gathered(rows, _ROW_GROUP_BYTES):
            writer.write_table(group)
            count += len(group)
    return count


def _write_csv(rows: pa.RecordBatchReader, file: object) -> int:
    def cells(batch: pa.RecordBatch) -> pa.Table:
        return pa.table(list(map(_as_cells, batch.columns)), batch.schema.names)

    count, schema = 0, cells(pa.RecordBatch.from_pylist([], rows.schema)).schema
    with pyarrow.csv.CSVWriter(file, schema) as writer:
        for group in _gathered(rows, _CSV_GROUP_BYTES):
            for batch in group.to_batches():
                writer.write_table(cells(batch))
            count += len(group)
    return count


def _gathered(rows: pa.RecordBatchReader, least_bytes: int) -> Iterator[pa.Table]:
    """The writers take as long over a short clip's few rows as over a thousand."""
    group, size_bytes = [], 0
    for batch in rows:
        group.append(batch)
        size_bytes += batch.get_total_buffer_size()
        if size_bytes > least_bytes or len(group) == _MOST_BATCHES:
            yield pa.Table.from_batches(group).combine_chunks()
            group, size_bytes = [], 0
    yield pa.Table.from_batches(group, rows.schema).combine_chunks()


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
