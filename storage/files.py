"""A folder on a disk or an object store, in which a reader sees a whole file or none."""

import base64
import hashlib
import json
import os
import posixpath
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from storage.locations import StoreError, access_errors, accessing, address, cause, locate

_ABANDONED_AFTER_S = 24 * 3600
_ROWS_IN_GROUP = 16384  # the writer's memory grows with this
_WORTH_THREADS_BYTES = 500_000


def digest(value: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class File(NamedTuple):
    size_bytes: int
    modified_s: float

    @classmethod
    def of(cls, info: Mapping[str, Any]) -> "File":
        """From fsspec's account of it. Whole seconds: S3 gives no more when asked about one."""
        modified = info.get("mtime") or info.get("LastModified") or 0
        return cls(info["size"], float(int(getattr(modified, "timestamp", lambda: modified)())))


class Folder:
    """Files named by their path under one root."""

    def __init__(self, location: str | Path) -> None:
        self.filesystem, self._root = locate(location)
        self.address = address(self.filesystem, self._root)
        self._on_disk = isinstance(self.filesystem, LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def exists(self, name: str) -> bool:
        with accessing(f"read {self.address}"):
            return bool(self.filesystem.exists(self.path(name)))

    def names(self, folder: str) -> list[str]:
        """What `folder` holds now, in no order, less the hidden files that desktops leave."""
        try:
            with accessing(f"list {self.address}/{folder}"):
                if self._on_disk:
                    names = os.listdir(self.path(folder))  # noqa: PTH208  # several times quicker
                else:
                    paths = self.filesystem.ls(self.path(folder), detail=False)
                    names = [path.rpartition("/")[2] for path in paths]
        except FileNotFoundError:
            return []
        return [name for name in names if name and name[0] != "."]

    def files(self, folder: str) -> dict[str, File]:
        """Those directly in `folder`, by their names under the root."""
        try:
            with accessing(f"list {self.address}/{folder}"):
                listed = self.filesystem.ls(self.path(folder), detail=True)
        except FileNotFoundError:
            return {}
        files = (info for info in listed if info["type"] == "file")
        return {posixpath.join(folder, Path(info["name"]).name): File.of(info) for info in files}

    def read(self, name: str) -> bytes:
        with self._reading(name):
            return bytes(self.filesystem.cat_file(self.path(name)))

    def read_json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads(self.read(name))

    def read_parquet(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self._reading(name), self._open(name) as file:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            return parquet.read(columns, use_threads=file.size() > _WORTH_THREADS_BYTES)

    def read_parquet_metadata(self, name: str) -> Mapping[bytes, bytes]:
        with self._reading(name), self._open(name) as file:
            return dict(pq.read_metadata(file).metadata)

    def publish(self, name: str, data: bytes, *, replace: bool = False) -> None:
        """Write a file atomically. Unless `replace`, the first writer wins and all succeed."""
        try:
            if self._on_disk:
                self._publish_on_disk(Path(self.path(name)), data, replace)
            else:
                self._upload(name, bytes(data), replace)
        except access_errors() as error:
            raise StoreError(f"Cannot write {name} in {self.address}: {cause(error)}") from error

    def publish_json(self, name: str, value: Any, *, replace: bool = False) -> None:
        self.publish(name, json.dumps(value, indent=2).encode(), replace=replace)

    def publish_parquet(
        self, name: str, table: pa.Table, footer: Mapping[bytes, str] | None = None, **options: Any
    ) -> None:
        # Parquet's own schema holds our types. Arrow's copy would be a quarter of a clip's file.
        usual = {"compression": "zstd", "write_page_checksum": True, "store_schema": False}
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, table.schema, **usual | options) as writer:
            writer.write_table(table, _ROWS_IN_GROUP)
            writer.add_key_value_metadata(footer or {})
        self.publish(name, sink.getvalue())

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), accessing(f"remove {name} from {self.address}"):
            self.filesystem.rm_file(self.path(name))

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError):  # an object store has no folders
            if self._on_disk:
                Path(self.path(folder)).rmdir()

    def sweep(self) -> None:
        """Remove the temporary files of writers that were killed."""
        for temporary in Path(self.path(".tmp")).glob(".*") if self._on_disk else ():
            with suppress(FileNotFoundError):
                if time.time() - temporary.stat().st_mtime > _ABANDONED_AFTER_S:
                    temporary.unlink()

    def _open(self, name: str) -> pa.NativeFile:
        # One request, where reading by ranges would take several.
        return pa.OSFile(self.path(name)) if self._on_disk else pa.BufferReader(self.read(name))

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except ValueError as error:
            raise StoreError(f"{self.address}/{name} is damaged: {error}") from error
        except access_errors() as error:
            raise StoreError(f"{self.address}/{name} is damaged or unreadable: {error}") from error

    def _upload(self, name: str, data: bytes, replace: bool) -> None:
        # Without a checksum, some servers keep what arrived before a connection broke.
        checksum = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        mode = "overwrite" if replace else "create"
        try:
            self.filesystem.pipe_file(self.path(name), data, mode=mode, ContentMD5=checksum)
        except OSError:  # servers differ in how they say "already there"
            if replace or not self.filesystem.exists(self.path(name)):
                raise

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
