"""Finds the files under VIDEOS, and identifies them by their bytes."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from features.contract import Options
from pipeline.errors import UsageError
from storage.catalogue import Entry
from storage.files import address, locate

VIDEO_SUFFIXES = frozenset(
    [
        "264",
        "265",
        "3g2",
        "3gp",
        "asf",
        "avi",
        "dav",
        "divx",
        "dv",
        "f4v",
        "flv",
        "h264",
        "h265",
        "hevc",
        "m2t",
        "m2ts",
        "m2v",
        "m4v",
        "mj2",
        "mjpeg",
        "mjpg",
        "mkv",
        "mod",
        "mov",
        "mp4",
        "mpeg",
        "mpg",
        "mts",
        "mxf",
        "nut",
        "ogv",
        "qt",
        "ts",
        "vob",
        "webm",
        "wmv",
        "y4m",
    ]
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


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{.*?\}|\*\*?)", pattern)
    return re.compile("".join(_WILDCARDS.get(piece, re.escape(piece)) for piece in pieces))


@dataclass(frozen=True)
class Listing:
    source: str
    entries: list[Entry]  # those that need no opening to be turned down say so already
    is_whole_source: bool


def source_of(videos: str | Path) -> str:
    """The folder under which VIDEOS' files are named: itself, or a single file's folder."""
    filesystem, root = locate(videos)
    return address(filesystem, root.rpartition("/")[0] or "/" if filesystem.isfile(root) else root)


def list_videos(videos: str | Path, options: InputOptions, store_address: str) -> Listing:
    filesystem, root = locate(videos)
    source = source_of(videos)
    if is_folder := filesystem.isdir(root):
        files = list(_walk(filesystem, root, "", (store_address, source)))
    elif filesystem.isfile(root):
        files = [(root.rpartition("/")[2], filesystem.info(root))]
    else:
        raise UsageError(f"There is no file or folder {str(videos)!r}.")

    entries = []
    for path, info in sorted(files, key=lambda file: file[0]):
        printable = path.encode(errors="backslashreplace").decode()
        entry = Entry(source, printable, *_stamp(info))
        if reason := _reason_to_skip(entry, is_named=not is_folder, info=info):
            entry = entry._replace(status="skipped", reason=reason)
        elif printable != path:
            entry = entry._replace(status="failed", reason="its name is not UTF-8; rename it")
        elif fields := options.fields_of(path):
            entry = entry._replace(**fields)
        entries.append(entry)
    return Listing(source, entries, is_folder)


def open_video(entry: Entry) -> BufferedReader:
    filesystem, path = locate(entry.location)
    file: BufferedReader = filesystem.open(path, "rb")
    return file


def has_changed(entry: Entry) -> bool:
    filesystem, path = locate(entry.location)
    filesystem.invalidate_cache()
    return _stamp(filesystem.info(path)) != entry.stamp


def has_vanished(source: str) -> bool:
    """Only of local folders: planning for one place contacts no other."""
    return "://" not in source and not os.path.isdir(source)  # noqa: PTH112  # never raises


def recording_id(entry: Entry) -> str:
    """The first 128 bits of the file's SHA-256."""
    with open_video(entry) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _walk(
    filesystem: Any, folder: str, prefix: str, avoided: tuple[str, ...]
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    try:
        children = filesystem.ls(folder, detail=True)
    except OSError as error:
        if not prefix:
            raise UsageError(f"Cannot list {folder}: {error.strerror}.") from error
        yield prefix.rstrip("/"), {"size": 0, "mtime": 0, "unlisted": error.strerror}
        return
    for info in children:
        name = info["name"].rpartition("/")[2]
        if info["type"] != "directory" and not (
            info.get("islink") and filesystem.isdir(info["name"])
        ):
            yield prefix + name, info
        # Links may lead in circles, and the store may lie among the videos.
        elif (inner := address(filesystem, info["name"])) not in avoided and name[0] != ".":
            yield from _walk(filesystem, info["name"], f"{prefix}{name}/", (*avoided, inner))


def _stamp(info: Mapping[str, Any]) -> tuple[int, float]:
    if info.get("islink"):  # fsspec gives the link's own time
        with suppress(OSError):
            target = Path(info["name"]).stat()
            return target.st_size, target.st_mtime
    modified = info.get("mtime") or info.get("LastModified") or 0
    return info["size"] or 0, modified.timestamp() if hasattr(modified, "timestamp") else modified


def _reason_to_skip(entry: Entry, *, is_named: bool, info: Mapping[str, Any]) -> str | None:
    name = entry.path.rpartition("/")[2]
    if "unlisted" in info:
        return f"a folder that cannot be listed ({info['unlisted']})"
    if not is_named and name.startswith("."):
        return "hidden file"
    if not is_named and name.rpartition(".")[2].lower() not in VIDEO_SUFFIXES:
        return "not named like a video"
    if info["type"] != "file" and not info.get("islink"):
        return "not a regular file"
    if entry.size_bytes == 0 and info["type"] == "file":
        return "empty file"
    return None
