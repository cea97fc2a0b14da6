"""Reads a recording of skeletons: what `decoding` is to videos."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from features.imported.arrays import read_arrays
from features.imported.formats import FORMATS
from features.imported.options import SkeletonOptions
from features.imported.readers import read_ntu, read_nucla, read_openpose, read_utd, read_utkinect
from features.imported.rows import pose_rows
from features.imported.sightings import SettingsError, Sightings
from pipeline.settings import Settings
from pipeline.sources.decoding import UnreadableError
from pipeline.sources.inputs import open_video
from pipeline.sources.series import Series
from storage.catalogue import Entry

_READERS = {"utd": read_utd, "nucla": read_nucla, "ntu": read_ntu, "utkinect": read_utkinect}


class MisfitError(UnreadableError):
    """Other settings would read this file."""


def read_sightings(entry: Entry, options: SkeletonOptions) -> Sightings:
    if entry.is_series:
        files = Series(entry.source, entry.path).read()
        with _parsing(options):
            return read_openpose(files)
    with open_video(entry) as file:
        data = file.read()
    with _parsing(options):
        if options.format == "npz":
            return read_arrays(data, options)
        return _READERS[options.format](data)


def read_parts(entry: Entry, settings: Settings) -> list[tuple[pa.Table, float]]:
    """Each part's rows of `pose`, and the time at which it ends."""
    options = settings.skeletons
    seen = read_sightings(entry, options)
    with _parsing(options):
        rows = pose_rows(seen, options, settings.max_gap_s)
    times_s = rows["time_s"].to_numpy()
    steps_s = np.diff(np.unique(times_s))
    period_s = np.median(steps_s) if len(steps_s) else 1 / (options.fps or 1)
    cuts = np.flatnonzero(np.diff(times_s // settings.decode.part_s)) + 1
    times_s = np.append(times_s, times_s[-1] + period_s)
    return [(rows[a:b], float(times_s[b])) for a, b in pairwise([0, *cuts, len(rows)])]


def provenance(options: SkeletonOptions) -> dict[str, Any]:
    """For the footers."""
    size = {"picture_size_px": options.picture_size_px} if options.size_px else {}
    layout, units = options.pose_layout.name, options.pose_units
    return {"source": options.format, "layout": layout, "units": units, **size}


@contextmanager
def _parsing(options: SkeletonOptions) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise MisfitError(str(error)) from error
    except Exception as error:  # the bytes are in memory, so whatever goes wrong is their fault
        why = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UnreadableError(f"not readable as {FORMATS[options.format].title}: {why}") from error
