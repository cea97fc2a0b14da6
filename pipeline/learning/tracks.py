"""Reads a per-frame table person by person."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from features.contract import Floats
from features.pose.joints import per_joint
from pipeline.errors import UsageError
from pipeline.learning.samples import Sample
from storage.tables import Part, Table

T = TypeVar("T")

PEOPLE_TABLE = "pose"  # says who is in view when, whatever else a model reads


@dataclass
class Source:
    """A table, with the recordings that it held whole when it was listed."""

    table: Table
    parts: dict[str, list[Part]]
    _ends_s: dict[Part, float] = field(default_factory=dict)

    def parts_of(self, together: Sequence[Sample]) -> list[Part]:
        """Those that any of one recording's samples lies in."""
        if (parts := self.parts.get(together[0].recording)) is None:
            raise UsageError(
                f"The rows of {together[0].video!r} are gone from {self.table.address}."
            )
        edges_s = [0, *map(self.end_s, parts[:-1]), np.inf]
        starts_s, ends_s = np.array([(each.start_s, each.end_s) for each in together]).T
        return [
            part
            for part, (first_s, end_s) in zip(parts, pairwise(edges_s), strict=True)
            if ((starts_s < end_s) & (first_s < ends_s)).any()
        ]

    def end_s(self, part: Part) -> float:
        if part not in self._ends_s:
            self._ends_s[part] = self.table.footer(part)["end_s"]
        return self._ends_s[part]


class Track(NamedTuple):
    """One person's rows of a recording."""

    number: int
    times_s: Floats
    values: Floats  # (rows, columns), or of per-joint columns (rows, joints, columns)

    @property
    def length_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0])

    @property
    def end_s(self) -> float:
        """Its last row lasts as long as most."""
        steps_s = np.diff(self.times_s[-100:])
        return float(self.times_s[-1] + (np.median(steps_s) if len(steps_s) else 0))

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
    order = tracks.argsort(kind="stable")
    people = np.split(order, np.flatnonzero(np.diff(tracks[order])) + 1)
    return {(n := int(tracks[own[0]])): Track(n, times_s[own], values[own]) for own in people}


def map_tracks(
    convert: Callable[[Track], T | None],
    source: Source,
    samples: Sequence[Sample],
    columns: Sequence[str] = (),
) -> list[T | None]:
    """`convert` of each sample's rows, or None where its person is not in view."""

    def of_recording(together: Sequence[Sample]) -> list[T | None]:
        return [
            convert(max(people, key=lambda each: len(each.times_s))) if people else None
            for people in in_view(source, together, columns)
        ]

    return by_recording(of_recording, samples)


def in_view(
    source: Source, together: Sequence[Sample], columns: Sequence[str]
) -> list[list[Track]]:
    """For each of one recording's samples, the people whom it may mean."""
    spans_s = [(sample.start_s, sample.end_s) for sample in together]
    tracks = read_tracks(source.table, source.parts_of(together), columns, spans_s)
    found = []
    for sample, span_s in zip(together, spans_s, strict=True):
        pieces = [t.between(*span_s) for n, t in tracks.items() if sample.track in (None, n)]
        found.append([each for each in pieces if len(each.times_s)])
    return found


def by_recording(
    convert: Callable[[Sequence[Sample]], list[T]], samples: Sequence[Sample]
) -> list[T]:
    """Each recording's samples are converted together, and a few recordings at once."""
    together = [list(group) for _, group in groupby(samples, lambda each: each.recording)]
    with ThreadPoolExecutor(4) as pool:
        return list(chain.from_iterable(pool.map(convert, together)))


def check_times(source: Source, samples: Sequence[Sample]) -> None:
    """An end may be rounded up, but frames or milliseconds must not pass for seconds."""
    for sample in samples:
        if sample.is_interval and (parts := source.parts.get(sample.recording)):
            video_s = source.end_s(parts[-1])
            if sample.start_s >= video_s or 1.1 * video_s + 1 < sample.end_s < np.inf:
                raise UsageError(
                    f"A label of {sample.video!r} runs from {sample.start_s:g} to "
                    f"{sample.end_s:g} s, but the video ends at {video_s:g} s."
                )


def _values(rows: pa.Table, keep: NDArray[np.bool_]) -> Floats:
    if not rows.num_columns:
        return np.empty((keep.sum(), 0))
    if pa.types.is_list(rows.schema.types[0]):
        return per_joint(rows.filter(keep), rows.column_names)
    [batch] = rows.combine_chunks().to_batches()
    return np.asarray(np.asarray(batch.to_tensor(null_to_nan=True))[keep])
