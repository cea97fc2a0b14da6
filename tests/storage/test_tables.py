from pathlib import Path

import pyarrow as pa
import pytest

from storage.locations import StoreError
from storage.store import Store
from storage.tables import Extent, Part

ROWS = pa.table({"recording": ["ab"], "time_s": [0.5], "track": pa.array([None], pa.int32())})


@pytest.fixture
def table():
    return Store("store").table("pose", "v1")


def test_rows_and_footer_come_back_with_their_types(table):
    table.write(Part("ab", 0, True), ROWS, {"precision": "f32"})
    assert table.read(Part("ab", 0, True)) == ROWS
    assert table.footer(Part("ab", 0, True)) == {"precision": "f32"}


def test_a_recording_is_complete_only_with_every_part_up_to_the_last(table):
    for part in [
        ("aa", 0, False),
        ("aa", 1, True),
        ("bb", 0, False),
        ("cc", 0, False),
        ("cc", 2, True),
    ]:
        table.write(Part(*part), ROWS, {})
    assert table.extents() == {"aa": Extent(2, True), "bb": Extent(1), "cc": Extent(1)}
    assert list(table.complete()) == ["aa"]


@pytest.mark.parametrize("place", [0.5, 0.9999])
def test_a_damaged_file_is_named(table, place):
    table.write(part := Part("ab", 0, True), pa.table({"time_s": [n**0.5 for n in range(999)]}), {})
    file = Path(table.address, part.file_name)
    data = bytearray(file.read_bytes())
    data[int(place * len(data))] ^= 1
    file.write_bytes(data)
    with pytest.raises(StoreError, match=f"{part.file_name} is damaged"):
        table.read(part)
