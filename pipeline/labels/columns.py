"""Which of a header's names mean which of our columns."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from pipeline.errors import UsageError

_TEXT, _TIME = "(id|name)?", "(time)?(in)?(s|secs?|seconds)?"
_NAMES = {
    "video": "((video|clip|recording)(file)?|file)(name|path|id)?|path",
    "label": f"(label|class|activity|action|category)(label)?{_TEXT}",
    "subject": f"(subject|subj|participant|patient|person|actor|resident){_TEXT}",
    "split": "split|subset|partition",
    "start_s": f"(start|begin|onset|from){_TIME}",
    "end_s": f"(end|stop|finish|to){_TIME}",
    "duration_s": "duration(in)?(s|secs?|seconds)?",
    "track": f"track{_TEXT}",
    "camera": f"(camera|cam|view){_TEXT}",
}
# Ignoring one of these would put a person on both sides of a split, or label the wrong frames.
_LOOK_ALIKES = {
    "subject": ("subject", "subj", "participant", "patient", "person", "actor", "resident"),
    "split": ("split", "subset", "partition"),
    "start_s": ("start", "begin", "onset", "from"),
    "end_s": ("end", "stop", "offset", "finish"),
    "track": ("track",),
}


def is_header(cells: Sequence[str]) -> bool:
    return {"video", "label"} <= set(map(_meaning, cells))


def places_in(header: Sequence[str]) -> dict[str, int]:
    """Where each of our columns is. Our own name for one comes before any other."""
    names, places = list(map(_snake_case, header)), {}
    for column in _NAMES:
        found = [n for n, name in enumerate(names) if name == column]
        found = found or [n for n, name in enumerate(names) if _meaning(name) == column]
        if len(found) > 1:
            both = " and ".join(repr(header[n]) for n in found[:2])
            raise UsageError(f"two columns, {both}, could be the {column}. Rename one.")
        if found:
            places[column] = found[0]
    for number, name in enumerate(names):
        if number not in places.values() and not name.startswith("other_"):
            _check_ignored(name, [column for column in _LOOK_ALIKES if column not in places])
    return places


def _snake_case(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _meaning(cell: str) -> str | None:
    name = _snake_case(cell).replace("_", "")
    return next((column for column, form in _NAMES.items() if re.fullmatch(form, name)), None)


def _check_ignored(name: str, lacking: Sequence[str]) -> None:
    words = [re.sub("(id|name|time|frame|s)$", "", word) for word in name.split("_")]
    for column in lacking:
        if any(get_close_matches(word, _LOOK_ALIKES[column], cutoff=0.85) for word in words):
            unit = ", with times in seconds" * column.endswith("_s")
            raise UsageError(
                f"is the column {name!r} meant as {column!r}? Rename it to that{unit}, or to "
                f"'other_{name}' to have it ignored."
            )
