"""Writes a labels file from what public data sets put in their files' names."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.spreadsheet import defused
from storage.catalogue import Entry
from storage.files import Folder

_CONVENTIONS = [
    re.compile(r"a(?P<label>\d+)_s(?P<subject>\d+)_t\d+"),  # UTD-MHAD
    re.compile(r"a(?P<label>\d+)_s(?P<subject>\d+)_e\d+_v(?P<camera>\d+)"),  # N-UCLA
    re.compile(r"S\d{3}C(?P<camera>\d{3})P(?P<subject>\d{3})R\d{3}A(?P<label>\d{3})"),  # NTU
]
_UTKINECT = re.compile(r"joints_(?P<take>s(?P<subject>\d+)_e\d+)\.txt")
_UTKINECT_LABELS = "actionLabel.txt"
_INTERVAL = re.compile(r"(\w+):\s+(\d+)\s+(\d+)")
_COLUMNS = ("video", "label", "subject", "camera", "start_s", "end_s")


def write_labels(entries: Sequence[Entry], fps: float, out: str | Path) -> None:
    """Files that follow no convention get no row."""
    usable = sorted(entry for entry in entries if entry.status != "skipped" and entry.present)
    videos = defused(pa.array([entry.path for entry in usable], pa.string())).to_pylist()
    rows = [
        {"video": video, **row}
        for video, entry in zip(videos, usable, strict=True)
        for row in _rows(entry, fps)
    ]
    if not rows:
        raise UsageError(
            "No labels can be written: no file is named as in UTD-MHAD, N-UCLA, NTU RGB+D or "
            "UTKinect."
        )
    text = io.StringIO()
    columns = [name for name in _COLUMNS if any(name in row for row in rows)]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    _write_once(Path(out).expanduser(), text.getvalue().encode())


def _rows(entry: Entry, fps: float) -> Iterator[dict[str, object]]:
    folder, slash, name = entry.path.rpartition("/")
    for convention in _CONVENTIONS:
        if match := convention.match(name):
            yield {column: int(number) for column, number in match.groupdict().items()}
    if match := _UTKINECT.fullmatch(name):
        lines = _utkinect_labels(entry.source, folder + slash)
        start = lines.index(match["take"]) + 1 if match["take"] in lines else len(lines)
        for line in lines[start:]:
            if ":" not in line:
                break
            if interval := _INTERVAL.fullmatch(line):  # an action that was left out has NaN
                label, first, last = interval.groups()
                span = {"start_s": int(first) / fps, "end_s": (int(last) + 1) / fps}
                yield {"label": label, "subject": int(match["subject"]), **span}


def _utkinect_labels(source: str, folder: str) -> list[str]:
    """The data set comes with its labels beside the folder of joints; they may also lie in it."""
    files = Folder(source)
    for name in (f"{folder}{_UTKINECT_LABELS}", f"{folder}../{_UTKINECT_LABELS}"):
        if files.exists(name):
            lines = files.read(name).decode("utf-8-sig", errors="replace").splitlines()
            return [line.strip() for line in lines if line.strip()]
    raise UsageError(f"The labels need {_UTKINECT_LABELS} in {source}/{folder}.")


def _write_once(path: Path, data: bytes) -> None:
    try:
        if not path.exists():
            with path.open("xb") as file:
                file.write(data)
        elif path.read_bytes() != data:
            raise UsageError(f"{path} exists and holds something else. Name a new file.")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
