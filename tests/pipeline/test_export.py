import base64
import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.errors import UsageError
from pipeline.labels import read_labels
from pipeline.output.export import write_rows

ROWS = pa.table(
    {
        "video": ['=HYPERLINK("x")', "a,b.mp4"],
        "label": ["-1", "'+ve"],
        "x_px": [[1.5, -2], None],
        "image": [b"\xff\xd8", b""],
        "score": [-0.5, None],
    }
)


def test_parquet_is_exact():
    assert write_rows(ROWS.to_reader(), "out.parquet") == 2
    assert pq.read_table("out.parquet") == ROWS


def test_csv_holds_lists_and_bytes_and_no_text_that_a_spreadsheet_would_run():
    write_rows(ROWS.to_reader(), "out.csv")
    first, second = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (first["video"], first["label"], first["score"]) == ('\'=HYPERLINK("x")', "'-1", "-0.5")
    assert (json.loads(first["x_px"]), second["x_px"]) == ([1.5, -2], "")
    assert base64.b64decode(first["image"]) == b"\xff\xd8"


def test_csv_reads_back_as_labels_with_its_text_unchanged():
    write_rows(ROWS.to_reader(), "out.csv")
    texts = [{"video": row.video, "label": row.label} for row in read_labels("out.csv")]
    assert texts == ROWS.select(["video", "label"]).to_pylist()


def test_a_failed_export_keeps_the_earlier_file():
    def batches():
        yield from ROWS.to_batches()
        raise UsageError("damaged")

    Path("out.csv").write_text("earlier")
    with pytest.raises(UsageError, match="damaged"):
        write_rows(pa.RecordBatchReader.from_batches(ROWS.schema, batches()), "out.csv")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out.csv", "earlier")]
