"""Reads a labels file, as people type it and spreadsheets save it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.spreadsheet import undefused
from storage.files import StoreError, access_errors, cause, locate

_HEADER_WITHIN_ROWS = 30
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")
# Ignoring one of these would put a person on both sides of a split, or label the wrong frames.
_LOOK_ALIKES = {
    "subject": ("subject", "subj", "participant", "patient", "person", "actor", "resident"),
    "split": ("split", "subset", "partition"),
    "start_s": ("start", "begin", "onset", "from"),
    "end_s": ("end", "stop", "offset", "finish"),
    "track": ("track",),
}


class Label(NamedTuple):
    video: str
    label: str
    subject: str | None = None
    split: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    track: int | None = None
    camera: str | None = None
    line: int = 0


COLUMNS = Label._fields[:-1]


def plain(text: str) -> str:
    """One spelling of accents, which macOS and Windows store differently."""
    return unicodedata.normalize("NFC", text)


def read_labels(file: str | Path) -> list[Label]:
    filesystem, path = locate(file)
    try:
        labels = list(_parse(filesystem.cat_file(path).decode("utf-8-sig")))
        if not labels:
            raise UsageError("it has no rows under its header.")
        for column in ("label", "subject", "split"):
            _check_column(labels, column)
    except (FileNotFoundError, IsADirectoryError) as error:
        raise UsageError(f"Cannot read the labels {file}: {cause(error)}.") from error
    except access_errors() as error:
        raise StoreError(f"Cannot read the labels {file}: {cause(error)}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except (UsageError, csv.Error) as error:
        raise UsageError(f"{file}: {error}") from error
    return labels


def _parse(text: str) -> Iterator[Label]:
    header, rows, delimiter = _find_header(text)
    for line, row in rows:
        if not any(row) or list(map(_column_name, row)) == header:
            continue
        if row[0].startswith("#") and not any(row[1:]):  # a remark
            continue
        try:
            if any(row[len(header) :]):
                raise ValueError(f"more cells than columns. Quote text that holds {delimiter!r}.")
            yield _label(dict(zip(header, row, strict=False)), line)
        except ValueError as error:
            raise UsageError(f"line {line}: {error}") from error


def _find_header(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]], str]:
    """The first row that names `video` and `label`, under whichever delimiter gives one."""
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        for _, row in islice(rows, _HEADER_WITHIN_ROWS):
            header = list(map(_column_name, row))
            if "video" in header and "label" in header:
                _check_header(header)
                return header, rows, delimiter
    raise UsageError(
        "it needs a header row with the columns video and label, "
        f"but starts with {text.strip()[:60].splitlines()[:1]}."
    )


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [plain(undefused(cell.strip())) for cell in row]


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _check_header(header: Sequence[str]) -> None:
    for name in header:
        if name in COLUMNS and header.count(name) > 1:
            raise UsageError(f"it has two columns named {name}.")
        if name in COLUMNS or name.startswith("other_"):
            continue
        words = [re.sub("(id|name|time|frame|s)$", "", word) for word in name.split("_")]
        for column, alikes in _LOOK_ALIKES.items():
            if column not in header and any(
                get_close_matches(w, alikes, cutoff=0.85) for w in words
            ):
                raise UsageError(
                    f"is the column {name!r} meant as {column!r}? Rename it to that, or to "
                    f"'other_{name}' to have it ignored."
                )


def _label(cells: dict[str, str], line: int) -> Label:
    video, label, subject, split, start, end, track, camera = (cells.get(n, "") for n in COLUMNS)
    if not video or not label:
        raise ValueError(f"the {'label' if video else 'video'} is blank.")
    if "\n" in video + label + subject:
        raise ValueError("a cell runs over several lines. Is a quote left open?")
    if re.search(r"[\x00-\x08\x0e-\x1f]", label + subject):
        raise ValueError(f"{label!r} or {subject!r} holds a control character.")
    if {"start_s", "end_s"} <= cells.keys() and bool(start) != bool(end):
        raise ValueError("give both start_s and end_s, or neither.")
    if split and split.lower() not in _SPLITS:
        raise ValueError(f"split is {split!r}, not train, val or test.")
    if track and not re.fullmatch(r"\d{1,9}([.,]0+)?", track):
        raise ValueError(f"track is {track!r}, not a whole number.")
    start_s, end_s = _seconds(start, "start_s"), _seconds(end, "end_s")
    if end_s is not None and end_s <= (start_s or 0):
        raise ValueError(f"end_s ({end}) is not after start_s ({start or 0}).")
    return Label(
        video.replace("\\", "/").removeprefix("./"),
        " ".join(label.split()),
        " ".join(subject.split()) or None,
        _SPLITS.get(split.lower()),
        start_s,
        end_s,
        int(re.split("[.,]", track)[0]) if track else None,
        " ".join(camera.split()) or None,
        line,
    )


def _seconds(text: str, column: str) -> float | None:
    """Seconds, or h:mm:ss."""
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}|\d+:\d\d", text):
        raise ValueError(f"{column} is {text!r}, which can be read two ways. Write plain seconds.")
    # A mark that has three digits and then the other mark after it separates thousands.
    number = re.sub(r"\s|s$|,(?=\d{3}\.)|\.(?=\d{3},)", "", text).replace(",", ".")
    try:
        pieces = [float(piece) for piece in number.split(":")]
    except ValueError:
        pieces = [math.nan]
    seconds = sum(piece * 60.0**place for place, piece in enumerate(reversed(pieces)))
    if len(pieces) > 3 or not 0 <= seconds < math.inf:
        raise ValueError(f"{column} is {text!r}, not a time in seconds.")
    return seconds


def _check_column(labels: Sequence[Label], column: str) -> None:
    """All rows or none have a value, and no two values look like one typed two ways."""
    first_with: dict[str, Label] = {}
    for label in labels:
        value = getattr(label, column) or ""
        key = unicodedata.normalize("NFKC", value).casefold().rstrip(".").replace("\u200b", "")
        first = first_with.setdefault(key, label)
        if (other := getattr(first, column) or "") != value:
            raise UsageError(
                f"{column} is {other!r} on line {first.line} but {value!r} on line {label.line}. "
                "Spell them the same, or clearly apart."
            )
    if "" in first_with and len(first_with) > 1:
        raise UsageError(f"line {first_with[''].line}: {column} is blank, but other rows have one.")
