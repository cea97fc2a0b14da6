"""Gives models their samples' skeletons, keyframes and rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.contract import Floats, Integers
from features.layouts import BLAZEPOSE, LAYOUTS, Layout
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import Source, Track, map_tracks
from recognition.rows import Rows
from recognition.skeletons import Skeleton, resampled
from storage.tables import Table


def layout_of(pose: Table) -> Layout:
    return LAYOUTS[pose.recipe()["pose"].get("layout", BLAZEPOSE.name)]


def axes_of(pose: Source, *, with_guessed_depth: bool = False) -> list[str]:
    if "x_m" in pose.table.schema().names:
        return ["x_m", "y_m", "z_m"]
    return ["x_px", "y_px", *["z_px"] * with_guessed_depth]


def read_skeletons(
    pose: Source,
    samples: Sequence[Sample],
    steps: int,
    layout: Layout | None = None,
    *,
    with_guessed_depth: bool = False,
) -> list[Skeleton | None]:
    """In `layout`, if that has only some of the stored joints. Poses in pixels are flat."""
    stored = layout_of(pose.table)
    axes = axes_of(pose, with_guessed_depth=with_guessed_depth)
    chosen = stored.find(*(layout or stored).joints)

    def skeleton(track: Track) -> Skeleton | None:
        values = track.values[:, chosen]
        joints, confidence = values[..., :-1], values[..., -1]
        return resampled(
            Skeleton(layout or stored, track.number, track.times_s, joints, confidence), steps
        )

    return map_tracks(skeleton, pose, samples, [*axes, "confidence"])


def spread_through(times_s: Floats, sample: Sample, count: int) -> Integers:
    """Where `count` of the sample's times are. A short interval between two takes the nearer."""
    first, end = times_s.searchsorted([sample.start_s, sample.end_s])
    if first == end:
        return np.full(count, np.abs(times_s - np.mean(sample[1:3])).argmin())
    return np.asarray(first + ((np.arange(count) + 0.5) / count * (end - first)).astype(int))


def read_rows(source: Source, samples: Sequence[Sample], columns: Sequence[str]) -> Iterator[Rows]:
    """Those of each sample's person, or of anybody if it names none, a part at a time."""
    ends = [name for name in ("start_s", "time_s") if name in source.table.schema().names]
    for _, group in groupby(enumerate(samples), lambda each: each[1].recording):
        together = dict(group)
        for part in source.parts_of([*together.values()]):
            rows = source.table.read(part, [*ends, "track", *columns])
            if not len(rows := rows.filter(pc.is_valid(rows["track"]))):
                continue
            middles_s = np.mean([rows[name].to_numpy() for name in ends], axis=0)
            tracks, values = rows["track"].to_numpy(), {n: _array(rows[n]) for n in columns}
            order = middles_s.argsort(kind="stable")
            bounds = middles_s[order].searchsorted([each[1:3] for each in together.values()])
            for (number, sample), (first, end) in zip(together.items(), bounds, strict=True):
                own = order[first:end]
                if sample.track is not None:
                    own = own[tracks[own] == sample.track]
                if len(own):
                    yield Rows(number, middles_s[own], {n: v[own] for n, v in values.items()})


def _array(column: pa.ChunkedArray) -> Floats:
    if pa.types.is_list(column.type):
        return np.reshape(pc.list_flatten(column).to_numpy(), (len(column), -1))
    return np.asarray(column)
