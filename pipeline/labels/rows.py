"""From rows of text to labels, with a message for whatever is wrong or ambiguous."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pipeline.errors import UsageError
from recognition.timelines import BACKGROUND

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")
_SHOWS_SECONDS = re.compile(r"\d+:\d\d[.,:]\d")


class Row(NamedTuple):
    place: str  # where a person would look for it
    cells: Mapping[str, str]


class Label(NamedTuple):
    video: str
    label: str
    subject: str | None = None
    split: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    track: int | None = None
    camera: str | None = None
    place: str = ""


def plain(text: str) -> str:
    """One spelling of accents, which macOS and Windows store differently."""
    return unicodedata.normalize("NFC", text)


def as_labels(rows: Sequence[Row]) -> list[Label]:
    if not rows:
        raise UsageError("it has no rows under its header.")
    times = (row.cells.get(column, "") for row in rows for column in ("start_s", "end_s"))
    ends_in_seconds = any(map(_SHOWS_SECONDS.match, times))
    labels = []
    for row in rows:
        try:
            labels.append(_label(row, ends_in_seconds))
        except ValueError as error:
            raise UsageError(f"{row.place}: {error}") from error
    for column in ("label", "subject", "split", "camera"):
        _check_column(labels, column)
    return labels


def _label(row: Row, ends_in_seconds: bool) -> Label:
    cells = (row.cells.get(name, "") for name in Label._fields[:-1])
    video, label, subject, split, start, end, track, camera = cells
    if not video or not label:
        raise ValueError(f"the {'label' if video else 'video'} is blank.")
    if re.search(r"[\r\n]", video + label + subject):
        raise ValueError("a cell runs over several lines. Is a quote left open?")
    if re.search(r"[\x00-\x08\x0e-\x1f]", label + subject):
        raise ValueError(f"{label!r} or {subject!r} holds a control character.")
    duration = row.cells.get("duration_s", "") if start and "end_s" not in row.cells else ""
    if bool(start) != bool(end or duration):
        raise ValueError("give both start_s and end_s, or neither.")
    if split and split.lower() not in SPLITS:
        raise ValueError(f"split is {split!r}, not train, val or test.")
    if track and not re.fullmatch(r"\d{1,9}([.,]0+)?", track):
        raise ValueError(f"track is {track!r}, not a whole number.")
    start_s = _seconds(start, "start_s", ends_in_seconds)
    end_s = _seconds(end, "end_s", ends_in_seconds)
    if duration:
        end_s = round((start_s or 0) + (_seconds(duration, "duration_s", ends_in_seconds) or 0), 6)
    if end_s is not None and end_s <= (start_s or 0):
        raise ValueError(f"end_s ({end}) is not after start_s ({start or 0}).")
    return Label(
        video.replace("\\", "/").removeprefix("./"),
        BACKGROUND if start and label.casefold() == BACKGROUND else " ".join(label.split()),
        " ".join(subject.split()) or None,
        SPLITS.get(split.lower()),
        start_s,
        end_s,
        int(re.split("[.,]", track)[0]) if track else None,
        " ".join(camera.split()) or None,
        row.place,
    )


def _seconds(text: str, column: str, ends_in_seconds: bool) -> float | None:
    """Seconds, or h:mm:ss. Only other times can tell whether 1:02 is in hours or minutes."""
    if not text:
        return None
    is_clock = re.fullmatch(r"\d+:\d\d", text)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) or (is_clock and not ends_in_seconds):
        hint = "Write plain seconds, or h:mm:ss."
        raise ValueError(f"{column} is {text!r}, which can be read two ways. {hint}")
    # A mark that has three digits and then the other mark after it separates thousands.
    number = re.sub(r"\s|s$|,(?=\d{3}\.)|\.(?=\d{3},)", "", text).replace(",", ".")
    try:
        pieces = [float(piece) for piece in number.split(":")]
    except ValueError:
        pieces = [math.nan]
    seconds = sum(piece * 60.0**place for place, piece in enumerate(reversed(pieces[-4:])))
    if len(pieces) > 3 or "-" in number[:1] or not 0 <= seconds < math.inf:
        raise ValueError(f"{column} is {text!r}, not a time in seconds.")
    return round(seconds, 6)


def _check_column(labels: Sequence[Label], column: str) -> None:
    """No two values look like one typed two ways, and all rows or none have one."""
    first_with: dict[str, Label] = {}
    for label in labels:
        value = getattr(label, column) or ""
        key = unicodedata.normalize("NFKC", value).casefold().rstrip(".").replace("\u200b", "")
        first = first_with.setdefault(key.replace("_", " "), label)
        if (other := getattr(first, column) or "") != value:
            raise UsageError(
                f"{column} is {other!r} on {first.place} but {value!r} on {label.place}. "
                "Spell them the same, or clearly apart."
            )
    if "" in first_with and len(first_with) > 1 and column != "camera":
        raise UsageError(f"{first_with[''].place}: {column} is blank, but other rows have one.")
