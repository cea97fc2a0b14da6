"""Writes a timeline as WebVTT."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.output.export import replacing
from recognition.timelines import BACKGROUND


def write_subtitles(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    if (count := len({row["video"] for row in rows})) > 1:
        raise UsageError(f"A .vtt file is for one video, and these are {count}. Name one.")
    shown = [row for row in rows if row["label"] not in (None, BACKGROUND)]
    with replacing(path) as file:
        file.write("\n\n".join(["WEBVTT", *_cues(shown), ""]).encode())


def _cues(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    has_several = len({row["track"] for row in rows}) > 1
    for row in sorted(rows, key=lambda row: row["start_s"]):
        who = f"Person {row['track']}: " if has_several else ""
        text = escape(" ".join(row["label"].split()), quote=False)
        yield f"{_stamp(row['start_s'])} --> {_stamp(row['end_s'])}\n{who}{text}"


def _stamp(time_s: float) -> str:
    seconds, milliseconds = divmod(round(1000 * time_s), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"
