"""Recordings that are a file a frame, as OpenPose writes them."""

import re
from collections.abc import Iterable

from pipeline.sources.walking import Found, Stamp, stamp_of
from storage.files import Folder

_FRAME_FILE = re.compile(r"(.*/)?([^./][^/]*?)??_?(\d+)_keypoints\.json")


def series_of(path: str) -> tuple[str, int] | None:
    """The name of a file's recording, and its frame: `a/b_007_keypoints.json` is 7 of `a/b`."""
    if match := _FRAME_FILE.fullmatch(path):
        folder, stem, frame = match.groups()
        return f"{folder or ''}{stem or 'keypoints'}", int(frame)
    return None


def gathered(files: Iterable[Found]) -> tuple[list[Found], list[Found]]:
    """The series among `files`, each as if it were one file; and the other files."""
    stamps: dict[str, list[Stamp]] = {}
    others = []
    for path, size_bytes, modified_s, problem in files:
        if not problem and (member := series_of(path)):
            stamps.setdefault(member[0], []).append((size_bytes, modified_s))
        else:
            others.append((path, size_bytes, modified_s, problem))
    return [(name, *_joint_stamp(own), None) for name, own in stamps.items()], others


class Series:
    def __init__(self, source: str, name: str) -> None:
        self._folder = Folder(source)
        inner, slash, stem = name.rpartition("/")
        start = "" if stem == "keypoints" else stem
        paths = (inner + slash + n for n in self._folder.names(inner) if n.startswith(start))
        self._members = sorted(
            (member[1], self._folder.path(path))
            for path in paths
            if (member := series_of(path)) and member[0] == name
        )
        if not self._members:
            raise FileNotFoundError(f"{name} has no frames left")

    def stamp(self) -> Stamp:
        return _joint_stamp([stamp_of(self._folder.filesystem, path) for _, path in self._members])

    def read(self) -> dict[int, bytes]:
        """Each frame's file, in order."""
        return {frame: self._folder.filesystem.cat_file(path) for frame, path in self._members}


def _joint_stamp(stamps: list[Stamp]) -> Stamp:
    sizes, times = zip(*stamps, strict=True)
    return sum(sizes), max(times)
