"""Paths and URLs, and the words for what goes wrong in reaching them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

_CREDENTIALS = re.compile(r"://[^/]*:.*@|\?.*=")


class StoreError(Exception):
    """A location cannot be read or written."""


def access_errors() -> tuple[type[Exception], ...]:
    """A function, so that an `except` clause imports these only when something has gone wrong."""
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError

    return OSError, BotoCoreError, ClientError


@contextmanager
def accessing(what: str) -> Iterator[None]:
    """Words any failure of a disk or an object store, but for a missing file."""
    try:
        yield
    except FileNotFoundError:
        raise
    except access_errors() as error:
        raise StoreError(f"Cannot {what}: {cause(error)}") from error


def cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def locate(location: str | Path) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a path or URL, and the absolute path on it."""
    text = str(location)
    if "://" not in text:  # fsspec would take `10:00.mp4` or `a::b` for a protocol
        return LocalFileSystem(), str(Path(text).expanduser().absolute())
    if _CREDENTIALS.search(text):  # addresses go into logs and the catalogue
        raise StoreError(
            "A URL must hold no password or query: put credentials in the environment."
        )
    try:
        filesystem, path = fsspec.url_to_fs(text, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise StoreError(f"Cannot open a {text.partition('://')[0]}:// URL: {error}") from error
    return filesystem, path


def address(filesystem: fsspec.AbstractFileSystem, path: str) -> str:
    """The one spelling of a folder that every machine which sees it agrees on."""
    if isinstance(filesystem, LocalFileSystem):
        return str(Path(path).resolve())
    return str(filesystem.unstrip_protocol(path))
