"""Lists the files under a folder or prefix, with their sizes and times."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from storage.files import File
from storage.locations import address

Stamp = tuple[int, float]  # size in bytes, and modification time in seconds
Found = tuple[str, int, float, str | None]  # path under the root, stamp, why it is no use


def walk(filesystem: Any, root: str, avoided: str) -> list[Found]:
    """In order of path. Leaves out hidden folders and the folder with the address `avoided`."""
    if isinstance(filesystem, LocalFileSystem):
        return sorted(_walk_disk(root, "", (avoided, os.path.realpath(root))))
    inside = f"{avoided}/".removeprefix(f"{address(filesystem, root)}/")
    found = []
    # One flat listing: an object store would take a round trip for each folder.
    for name, info in filesystem.find(root, detail=True).items():
        folders, _, file = (path := name[len(root.rstrip("/")) + 1 :]).rpartition("/")
        if file and "/." not in f"/{folders}" and not path.startswith(inside):
            found.append((path, *File.of(info), None))
    return sorted(found)


def stamp_of(filesystem: Any, path: str) -> Stamp:
    if isinstance(filesystem, LocalFileSystem):
        status = Path(path).stat()
        return status.st_size, status.st_mtime
    return File.of(filesystem.info(path))


def _walk_disk(folder: str, prefix: str, avoided: tuple[str, ...]) -> Iterator[Found]:
    for child in list(os.scandir(folder)):
        path = prefix + child.name
        try:
            status = child.stat()
        except OSError:  # a broken link is worth a failure; a file that has just gone is not
            if child.is_symlink():
                yield path, -1, 0.0, None
            continue
        if stat.S_ISREG(status.st_mode):
            yield path, status.st_size, status.st_mtime, None
        elif not stat.S_ISDIR(status.st_mode):
            yield path, 0, 0.0, "not a regular file"
        # Links may lead in circles, and the store may lie among the videos.
        elif child.name[0] != "." and (inner := os.path.realpath(child)) not in avoided:
            try:
                yield from _walk_disk(child.path, f"{path}/", (*avoided, inner))
            except OSError as error:
                yield path, 0, 0.0, f"a folder that cannot be listed ({error.strerror})"
