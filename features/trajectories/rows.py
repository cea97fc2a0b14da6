"""Turns the paths that end together into rows."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from features.contract import Floats, Row
from features.trajectories import people
from features.trajectories.layout import (
    HISTOGRAM_BINS,
    HISTOGRAM_UNIT,
    SHAPE_UNIT,
    STEPS,
    TIME_CELLS,
)
from features.trajectories.paths import measure
from features.trajectories.scale import Scale

_BOUNDS = [0, *accumulate(HISTOGRAM_BINS.values())]
_SUMMARY = ("x_px", "y_px", "std_x_px", "std_y_px", "length_px")


def as_rows(
    found: Sequence[tuple[Scale, Floats]], clocks: Floats, boxes: Sequence[people.Boxes], when: Row
) -> list[Row]:
    """`found` has each scale's paths; `clocks` and `boxes` have an entry for each frame."""
    shares = (clocks - clocks[0]) / (clocks[-1] - clocks[0])
    paths_px = np.concatenate([scale.in_picture(paths) for scale, paths in found], axis=1)
    summaries, places_px, shapes = measure(paths_px, shares, STEPS)
    whole_px = places_px.astype(np.int16)
    columns: dict[str, Any] = {
        "track": people.owners(paths_px, boxes),
        **dict(zip(_SUMMARY, summaries.T.tolist(), strict=True)),
        "scale": [scale.factor for scale, paths in found for _ in range(paths.shape[1])],
        "path_x_px": whole_px[:, 0],
        "path_y_px": whole_px[:, 1],
        "shape": np.rint(SHAPE_UNIT * shapes).astype(np.int8).reshape(len(shapes), -1),
        **_histograms(found, shares, len(shapes)),
    }
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True), **when) for row in rows]


def _histograms(
    found: Sequence[tuple[Scale, Floats]], shares: Floats, count: int
) -> dict[str, Any]:
    # A frame counts towards each time cell by how much of the cell it lasts.
    passed = (TIME_CELLS * shares[:, None] - np.arange(TIME_CELLS)).clip(0, 1)
    weights = (HISTOGRAM_UNIT * (passed[1:] - passed[:-1])).astype(np.float32)
    totals = rest = np.zeros((count, TIME_CELLS, 4, _BOUNDS[-1]), np.float32)
    for scale, paths in found:
        scale.describe(paths, weights, rest)
        rest = rest[paths.shape[1] :]
    values = np.rint(totals).astype(np.uint8)
    return {
        name: values[..., first:last].reshape(count, -1)
        for name, first, last in zip(HISTOGRAM_BINS, _BOUNDS, _BOUNDS[1:], strict=False)
    }
