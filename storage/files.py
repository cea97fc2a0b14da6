"""A folder on a disk or an object store, in which a reader sees a whole file or none."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

_ABANDONED_AFTER_S = 24 * 3600


class StoreError(Exception):
    """A location cannot be read or written."""


def locate(location: str | Path) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a path or URL, and the absolute path on it."""
    text = str(location)
    if "://" not in text:  # fsspec would take `10:00.mp4` or `a::b` for a protocol
        return LocalFileSystem(), str(Path(text).expanduser().absolute())
    if urlsplit(text).password:
        raise StoreError("A URL must not hold a password: pass credentials in the environment.")
    try:
        filesystem, path = fsspec.url_to_fs(text)
    except (ValueError, ImportError) as error:
        raise StoreError(f"Cannot open a {urlsplit(text).scheme}:// URL: {error}") from error
    return filesystem, path


def address(filesystem: fsspec.AbstractFileSystem, path: str) -> str:
    """The one spelling of a folder that every machine which sees it agrees on."""
    if isinstance(filesystem, LocalFileSystem):
        return str(Path(path).resolve())
    return str(filesystem.unstrip_protocol(path))


def digest(value: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Folder:
    """Files named by their path under one root."""

    def __init__(self, location: str | Path) -> None:
        self.filesystem, self._root = locate(location)
        self.address = address(self.filesystem, self._root)

    def path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def exists(self, name: str) -> bool:
        self.filesystem.invalidate_cache()
        return bool(self.filesystem.exists(self.path(name)))

    def names(self, folder: str) -> list[str]:
        """What `folder` holds now, less the hidden files that desktops leave behind."""
        self.filesystem.invalidate_cache()
        try:
            paths = self.filesystem.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StoreError(f"Cannot list {self.address}/{folder}: {error.strerror}") from error
        names = (path.rpartition("/")[2] for path in paths)
        return sorted(name for name in names if not name.startswith("."))

    def read(self, name: str) -> bytes:
        return bytes(self.filesystem.cat_file(self.path(name)))

    def read_json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads(self.read(name))

    def read_parquet(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self._reading(name):
            file = pq.ParquetFile(
                self.path(name), filesystem=self.filesystem, page_checksum_verification=True
            )
            return file.read(columns, use_threads=False)

    def read_parquet_metadata(self, name: str) -> Mapping[bytes, bytes]:
        with self._reading(name):
            return dict(pq.read_metadata(self.path(name), filesystem=self.filesystem).metadata)

    def publish(self, name: str, data: bytes, *, replace: bool = False) -> None:
        """Write a file atomically. Unless `replace`, the first writer wins and all succeed."""
        try:
            if isinstance(self.filesystem, LocalFileSystem):
                self._publish_on_disk(Path(self.path(name)), data, replace)
            elif replace or not self.exists(name):
                self.filesystem.pipe_file(self.path(name), data)
        except OSError as error:
            raise StoreError(
                f"Cannot write {name} in {self.address}: {error.strerror or error}"
            ) from error

    def publish_json(self, name: str, value: Any, *, replace: bool = False) -> None:
        self.publish(name, json.dumps(value, indent=2).encode(), replace=replace)

    def publish_parquet(self, name: str, table: pa.Table, **options: Any) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True, **options)
        self.publish(name, sink.getvalue())

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.rm_file(self.path(name))

    def sweep(self) -> None:
        """Remove the temporary files of writers that were killed."""
        for temporary in Path(self.path(".tmp")).glob(".*"):
            with suppress(FileNotFoundError):
                if time.time() - temporary.stat().st_mtime > _ABANDONED_AFTER_S:
                    temporary.unlink()

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except (OSError, ValueError) as error:
            raise StoreError(f"{self.address}/{name} is damaged or unreadable: {error}") from error

    def _publish_on_disk(self, target: Path, data: bytes, replace: bool) -> None:
        # Not beside the target: some Parquet readers open every file in a folder.
        temporary = Path(self.path(f".tmp/.{uuid.uuid4().hex}"))
        _make_folder(temporary.parent)
        _make_folder(target.parent)
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if replace:
                temporary.replace(target)
            else:
                _place_once(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
        _sync_folder(target.parent)


def _place_once(temporary: Path, target: Path) -> None:
    try:
        target.hardlink_to(temporary)
    except OSError:  # already there, or a file system without links, such as exFAT
        if not target.exists():
            temporary.replace(target)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
