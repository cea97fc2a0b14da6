"""Labels that the videos' own paths hold."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pipeline.errors import UsageError
from pipeline.labels.rows import SPLITS, Row, plain
from storage.catalogue import Entry

_FIELDS = ("label", "subject", "camera", "split")
_PIECE = re.compile(r"(\{\w+\}|\*\*?)")


def is_pattern(labels: str | Path) -> bool:
    return "{label}" in str(labels)


def from_pattern(pattern: str, videos: Sequence[Entry]) -> list[Row]:
    """It must fit the end of a path, with or without the extension."""
    compiled, named = _compiled(plain(pattern).replace("\\", "/")), list(_named(videos))
    rows = []
    for name, entry in named:
        path = plain(entry.path)
        bare = str(PurePosixPath(path).with_suffix(""))
        if fit := compiled.search(bare) or compiled.search(path):
            known = {key: fit[key] for key in _FIELDS if key in compiled.groupindex}
            rows.append(Row(entry.path, {"video": name, **known}))
    if not rows:
        raise UsageError(f"it fits no video{f', such as {named[0][0]!r}' if named else ''}.")
    return rows


def from_folders(root: str, videos: Sequence[Entry]) -> list[Row]:
    """A folder for each class, which may lie in one for each side of the split."""
    rows, prefix = [], f"{root.rstrip('/')}/"
    for name, entry in _named(videos):
        if entry.location.startswith(prefix):
            *folders, _ = plain(entry.location.removeprefix(prefix)).split("/")
            has_side = len(folders) > 1 and folders[0].lower() in SPLITS
            side = {"split": folders.pop(0)} if has_side else {}
            if len(folders) > 1:
                raise UsageError(
                    f"which folder of {entry.path!r} is its class? Give a pattern in place of the "
                    "folder, such as '{subject}/{label}/*'."
                )
            rows += [Row(entry.path, {"video": name, "label": each, **side}) for each in folders]
    if all(row.cells["label"].lower() in SPLITS for row in rows):
        raise UsageError("it is a folder, but none of the videos lies in a class's folder in it.")
    return rows


def _named(videos: Sequence[Entry]) -> Iterator[tuple[str, Entry]]:
    files = {
        entry.location: entry
        for entry in sorted(videos, key=lambda entry: len(entry.path))
        if entry.status != "skipped"
    }
    present = {entry.recording for entry in files.values() if entry.present}
    has_one_source = len({entry.source for entry in files.values()}) == 1
    for location, entry in sorted(files.items()):
        if entry.present or (entry.recording and entry.recording not in present):
            yield plain(entry.path if has_one_source else location), entry


def _compiled(pattern: str) -> re.Pattern[str]:
    """Only the label may hold the mark between fields, so `s1_sit_down_2` has one reading."""
    marks = re.escape("".join(re.findall(r"\}([\W_])(?=\{)", pattern)))

    def form(piece: str) -> str:
        if not _PIECE.fullmatch(piece):
            return re.escape(piece)
        if piece[0] == "*":
            return ".*" if piece == "**" else "[^/]*"
        barred = "" if piece == "{label}" else marks
        return f"(?P<{piece[1:-1]}>[^/{barred}]+)"

    try:
        return re.compile(f"(?:^|/){''.join(map(form, _PIECE.split(pattern)))}$", re.IGNORECASE)
    except re.error as error:
        raise UsageError("each field must be a word, and stand once.") from error
