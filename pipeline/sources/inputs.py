"""Finds the files under VIDEOS, and identifies them by their bytes."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from features.contract import Options
from features.imported.formats import FORMATS, MOST_BYTES, OVER_THE_LIMIT, format_of
from pipeline.errors import UsageError
from pipeline.sources.series import Series, gathered, series_of
from pipeline.sources.walking import Found, stamp_of, walk
from storage.catalogue import Entry
from storage.locations import accessing, address, locate

VIDEO_SUFFIXES = frozenset(
    "264 265 3g2 3gp asf avi dav divx dv f4v flv h264 h265 hevc m2t m2ts m2v m4v mj2 mjpeg mjpg "  # noqa: SIM905
    "mkv mod mov mp4 mpeg mpg mts mxf nut ogv qt ts vob webm wmv y4m".split()
)
_WILDCARDS = {
    "{subject}": "(?P<subject>[^/]+?)",
    "{camera}": "(?P<camera>[^/]+?)",
    "**": ".*",
    "*": "[^/]*",
}


class InputOptions(Options):
    pattern: str = Field(
        "", description="Where paths name subjects and cameras, as in `{subject}/{camera}_*`"
    )

    @field_validator("pattern")
    @classmethod
    def _check(cls, pattern: str) -> str:
        fields = re.findall(r"\{.*?\}", pattern)
        if len(set(fields) & set(_WILDCARDS)) < len(fields):
            raise ValueError("it may hold {subject} and {camera}, once each")
        return pattern

    def fields_of(self, path: str) -> dict[str, Any]:
        """`subject` and `camera`, as far as the pattern finds them in `path`."""
        match = _compiled(self.pattern).fullmatch(path)
        return match.groupdict() if match else {}

    def subjects_in(self, entry: Entry, sources: Iterable[str]) -> set[str]:
        """Also by its path under other folders, since it may have been read by itself."""
        folders = (f"{source.rstrip('/')}/" for source in sources)
        paths = (entry.location.removeprefix(f) for f in folders if entry.location.startswith(f))
        found = {entry.subject, *(self.fields_of(path).get("subject") for path in paths)}
        return set(filter(None, found))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{.*?\}|\*\*?)", pattern)
    return re.compile("".join(_WILDCARDS.get(piece, re.escape(piece)) for piece in pieces))


@dataclass(frozen=True)
class Listing:
    source: str
    entries: list[Entry]  # those that need no opening to be turned down say so already
    is_whole_source: bool


def absolute(location: str | Path) -> str:
    """A URL as it is, or a path that means the same in any working folder."""
    return str(location) if "://" in str(location) else locate(location)[1]


def source_of(videos: str | Path) -> str:
    """The folder under which VIDEOS' files are named: itself, or a single file's folder."""
    filesystem, root = locate(videos)
    with accessing(f"read {videos}"):
        is_file = filesystem.isfile(root)
    return address(filesystem, root.rpartition("/")[0] or "/" if is_file else root)


def list_videos(
    videos: str | Path, options: InputOptions, store_address: str, skeleton_format: str = ""
) -> Listing:
    """Given a format, its skeleton files take the place of videos."""
    filesystem, root = locate(videos)
    try:
        with accessing(f"list {videos}"):
            if is_folder := filesystem.info(root)["type"] == "directory":
                files = walk(filesystem, root, store_address)
            else:
                files = [(root.rpartition("/")[2], *stamp_of(filesystem, root), None)]
    except FileNotFoundError:
        raise UsageError(f"There is no file or folder {str(videos)!r}.") from None

    source = source_of(videos)
    series: set[str] = set()
    if skeleton_format == "openpose":
        if not is_folder and (member := series_of(files[0][0])):  # a frame stands for them all
            found: list[Found] = [(member[0], *Series(source, member[0]).stamp(), None)]
            files = []
        else:
            found, files = gathered(files)
        series = {name for name, *_ in found}
        files = sorted([*found, *(each for each in files if each[0] not in series)])
    entries = []
    for path, size_bytes, modified_s, problem in files:
        printable = path if path.isascii() else path.encode(errors="backslashreplace").decode()
        entry = Entry(source, printable, size_bytes, modified_s, is_series=path in series)
        if not (problem or entry.is_series):
            problem = _reason_to_skip(path, size_bytes, skeleton_format, is_named=not is_folder)
        if problem:
            entry = entry._replace(status="skipped", reason=problem)
        elif skeleton_format and size_bytes > MOST_BYTES:
            entry = entry._replace(status="failed", reason=f"it is {OVER_THE_LIMIT}")
        elif printable != path:
            entry = entry._replace(status="failed", reason="its name is not UTF-8; rename it")
        elif options.pattern:
            fields = options.fields_of(path)
            entry = entry._replace(subject=fields.get("subject"), camera=fields.get("camera"))
        entries.append(entry)
    return Listing(source, entries, is_folder)


def open_video(entry: Entry) -> BufferedReader:
    filesystem, path = _locate(entry)
    file: BufferedReader = filesystem.open(path, "rb")
    return file


def has_changed(entry: Entry) -> bool:
    if entry.is_series:
        return Series(entry.source, entry.path).stamp() != entry.stamp
    return stamp_of(*_locate(entry)) != entry.stamp


def has_vanished(source: str) -> bool:
    """Only of local folders: planning for one place contacts no other."""
    return "://" not in source and not os.path.isdir(source)  # noqa: PTH112  # never raises


def recording_id(entry: Entry) -> str:
    """The first 128 bits of the file's SHA-256."""
    if entry.is_series:
        files = Series(entry.source, entry.path).read().items()
        framed = (b"%d %d %b" % (frame, len(data), data) for frame, data in files)
        return hashlib.sha256(b"".join(framed)).hexdigest()[:32]
    with open_video(entry) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def is_named_like_video(path: str) -> bool:
    return path.rpartition(".")[2].lower() in VIDEO_SUFFIXES


def _locate(entry: Entry) -> tuple[Any, str]:
    filesystem, root = locate(entry.source)  # the file's own name is never read as a URL
    return filesystem, f"{root.rstrip('/')}/{entry.path}"


def _reason_to_skip(
    path: str, size_bytes: int, skeleton_format: str, *, is_named: bool
) -> str | None:
    name = path.rpartition("/")[2]
    if not is_named and name[0] == ".":
        return "hidden file"
    # A file that was asked for by name may be called anything, but for something else that we read.
    kind = "" if is_named_like_video(name) else format_of(name)
    if kind != skeleton_format and not (
        is_named and kind is None and skeleton_format != "openpose"
    ):
        if skeleton_format:
            return f"not named like {FORMATS[skeleton_format].title} skeletons"
        return "not named like a video"
    return None if size_bytes else "empty file"
