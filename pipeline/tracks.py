"""Reads a per-frame table person by person."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from features.contract import Floats
from features.pose.joints import per_joint
from pipeline.errors import UsageError
from pipeline.samples import Sample
from storage.tables import Part, Table

T = TypeVar("T")

PEOPLE_TABLE = "pose"  # says who is in view when, whatever else a model reads

_NEARLY = 0.8


class Source(NamedTuple):
    """A table, with the recordings that it held whole when it was listed."""

    table: Table
    parts: dict[str, list[Part]]

    def parts_of(self, sample: Sample) -> list[Part]:
        if sample.recording not in self.parts:
            raise UsageError(f"The rows of {sample.video!r} are gone from {self.table.address}.")
        return self.parts[sample.recording]


class Track(NamedTuple):
    """One person's rows of a recording."""

    number: int
    times_s: Floats
    values: Floats  # (rows, columns), or of per-joint columns (rows, joints, columns)

    @property
    def length_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0])

    def between(self, start_s: float, end_s: float) -> "Track":
        rows = slice(*np.searchsorted(self.times_s, (start_s, end_s)))
        return Track(self.number, self.times_s[rows], self.values[rows])


def read_tracks(
    table: Table,
    parts: Sequence[Part],
    columns: Sequence[str] = (),
    spans_s: Sequence[tuple[float, float]] = ((0, np.inf),),
) -> dict[int, Track]:
    """A recording's tracks. Only rows within `spans_s` are held in memory."""
    pieces = []
    for part in parts:
        rows = table.read(part, ["time_s", "track", *columns])
        times_s, tracks = rows["time_s"].to_numpy(), rows["track"].fill_null(-1).to_numpy()
        keep = np.zeros(len(rows), bool)
        for first, end in np.searchsorted(times_s, spans_s):
            keep[first:end] = tracks[first:end] >= 0
        if keep.any():
            pieces.append((tracks[keep], times_s[keep], _values(rows.select(columns), keep)))
    if not pieces:
        return {}
    tracks, times_s, values = map(np.concatenate, zip(*pieces, strict=True))
    return {
        int(track): Track(int(track), times_s[tracks == track], values[tracks == track])
        for track in np.unique(tracks)
    }


def map_tracks(
    convert: Callable[[Track], T | None],
    source: Source,
    samples: Sequence[Sample],
    columns: Sequence[str] = (),
) -> list[T | None]:
    """`convert` of each sample's rows, or None where its person is not in view."""

    def of_recording(together: Sequence[Sample]) -> list[T | None]:
        parts = source.parts_of(together[0])
        spans_s = [(sample.start_s, sample.end_s) for sample in together]
        tracks = read_tracks(source.table, parts, columns, spans_s)
        converted: list[T | None] = []
        for sample, span_s in zip(together, spans_s, strict=True):
            pieces = [t.between(*span_s) for n, t in tracks.items() if sample.track in (None, n)]
            piece = _actor([each for each in pieces if len(each.times_s)])
            converted.append(convert(piece) if piece else None)
            if converted[-1] is None:
                _check_start(sample, source.table.footer(parts[-1])["end_s"])
        return converted

    return by_recording(of_recording, samples)


def _actor(people: Sequence[Track]) -> Track | None:
    """Of those who are in view nearly the longest, the one who moves most."""

    def movement(track: Track) -> float:
        return float(np.nansum(np.abs(np.diff(track.values, axis=0))))

    longest = max((len(each.times_s) for each in people), default=0)
    present = [each for each in people if len(each.times_s) >= _NEARLY * longest]
    return max(present, key=movement) if len(present) > 1 else next(iter(present), None)


def by_recording(
    convert: Callable[[Sequence[Sample]], list[T]], samples: Sequence[Sample]
) -> list[T]:
    """Each recording's samples are converted together, and a few recordings at once."""
    together = [list(group) for _, group in groupby(samples, lambda each: each.recording)]
    with ThreadPoolExecutor(4) as pool:
        return list(chain.from_iterable(pool.map(convert, together)))


def _check_start(sample: Sample, video_end_s: float) -> None:
    if sample.start_s >= video_end_s:
        raise UsageError(
            f"A label of {sample.video!r} starts at {sample.start_s:g} s, but the video ends at "
            f"{video_end_s:g} s."
        )


def _values(rows: pa.Table, keep: NDArray[np.bool_]) -> Floats:
    if not rows.num_columns:
        return np.empty((keep.sum(), 0))
    if pa.types.is_list(rows.schema.types[0]):
        return per_joint(rows.filter(keep), rows.column_names)
    [batch] = rows.combine_chunks().to_batches()
    return np.asarray(np.asarray(batch.to_tensor(null_to_nan=True))[keep])
