"""From the bytes of a labels file to its rows."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from datetime import time, timedelta
from itertools import dropwhile, islice
from typing import Any
from zipfile import ZipFile

from pipeline.errors import UsageError, some
from pipeline.labels.columns import is_header, places_in
from pipeline.labels.rows import Row, plain
from pipeline.spreadsheet import undefused

MOST_BYTES = 100_000_000

_HEADER_WITHIN_ROWS = 30
_DELIMITERS = "\t;|,"  # a comma last, since it is the likeliest to be part of a name
_LISTED = re.compile(r"(?P<video>[^,;|]+\.\w+)\s+(?P<label>\d+)")  # as MMAction2 has it
_WORKBOOK, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_Lines = Iterable[tuple[int, list[str]]]


def read_rows(data: bytes) -> list[Row]:
    _check_size(len(data))
    if data.startswith((_WORKBOOK, _OLD_WORKBOOK)):
        return list(_under_header(_of_workbook(data)))
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    lines = io.StringIO(text, newline="").readlines()
    for number, line in enumerate(lines[:_HEADER_WITHIN_ROWS]):
        if is_header(re.split(f"[{_DELIMITERS}]", line)):
            (sniffer := csv.Sniffer()).preferred = list(_DELIMITERS)
            delimiter = sniffer.sniff(line, _DELIMITERS).delimiter
            reader = csv.reader(lines[number:], delimiter=delimiter, skipinitialspace=True)
            return list(_under_header((number + reader.line_num, cells) for cells in reader))
    return list(_of_video_list(lines))


def _check_size(size_bytes: int) -> None:
    if size_bytes > MOST_BYTES:
        raise UsageError(f"it is over the limit of {MOST_BYTES // 10**6} MB for labels.")


def _under_header(lines: _Lines) -> Iterator[Row]:
    clean = ((n, [plain(undefused(cell.strip())) for cell in cells]) for n, cells in lines)
    _, header = next(clean)
    if not is_header(header):
        raise UsageError("its header has more than one kind of separator.")
    places = places_in(header)
    for number, cells in clean:
        is_remark = cells and cells[0].startswith("#") and not any(cells[1:])
        if any(cells) and cells != header and not is_remark:
            if any(cells[len(header) :]):
                raise UsageError(
                    f"line {number}: more cells than columns. Quote text that holds the separator."
                )
            cells += [""] * len(header)
            yield Row(f"line {number}", {name: cells[n] for name, n in places.items()})


def _of_video_list(lines: list[str]) -> Iterator[Row]:
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if not (filled and _LISTED.fullmatch(filled[0][1])):
        raise UsageError(
            "it needs a header row with the columns video and label, "
            f"but starts with {[line[:60] for _, line in filled[:1]]}."
        )
    for number, line in filled:
        if not (listed := _LISTED.fullmatch(plain(line))):
            raise UsageError(f"line {number}: a video list has a path and one class number.")
        yield Row(f"line {number}", listed.groupdict())


def _of_workbook(data: bytes) -> _Lines:
    import openpyxl

    def lines_of(sheet: Any) -> _Lines:
        sheet.reset_dimensions()  # some writers state them wrongly
        return enumerate((list(map(_as_text, row)) for row in sheet.values), 1)

    try:
        _check_size(sum(each.file_size for each in ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            found = [
                sheet.title
                for sheet in book.worksheets
                if any(
                    is_header(cells) for _, cells in islice(lines_of(sheet), _HEADER_WITHIN_ROWS)
                )
            ]
            if len(found) != 1:
                raise UsageError(
                    "one sheet must have a header row with the columns video and label. "
                    f"It is in {some(found) or 'none'}."
                )
            return list(dropwhile(lambda line: not is_header(line[1]), lines_of(book[found[0]])))
    except UsageError:
        raise
    except Exception as error:  # a damaged workbook can raise anything
        raise UsageError("it is not a readable .xlsx file. Save it as that, or as CSV.") from error


def _as_text(value: object) -> str:
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    if isinstance(value, time):
        return value.isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)
