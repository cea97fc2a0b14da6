"""Reads labels as people keep them: in a sheet, a video list, or the videos' own paths."""

import csv
from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.labels.paths import from_folders, from_pattern, is_pattern
from pipeline.labels.rows import Label, as_labels, plain
from pipeline.labels.sheets import MOST_BYTES, read_rows
from storage.catalogue import Entry
from storage.locations import StoreError, access_errors, address, cause, locate

__all__ = ["Label", "is_pattern", "plain", "read_labels"]


def read_labels(labels: str | Path, videos: Sequence[Entry] = ()) -> list[Label]:
    """A folder or a pattern labels those of `videos` that it fits."""
    try:
        if is_pattern(labels):
            return as_labels(from_pattern(str(labels), videos))
        filesystem, path = locate(labels)
        if filesystem.isdir(path):
            return as_labels(from_folders(address(filesystem, path), videos))
        with filesystem.open(path, "rb") as file:
            return as_labels(read_rows(file.read(MOST_BYTES + 1)))
    except FileNotFoundError as error:
        raise UsageError(f"Cannot read the labels {labels}: {cause(error)}.") from error
    except (UsageError, csv.Error) as error:
        raise UsageError(f"{labels}: {error}") from error
    except access_errors() as error:
        raise StoreError(f"Cannot read the labels {labels}: {cause(error)}.") from error
