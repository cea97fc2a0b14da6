"""What the tables that are derived from `pose` share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from features.contract import Floats, Options
from features.skeleton import COCO_IN_BLAZEPOSE, bridge, coco_to_openpose

_GAP_S = 1.0  # the longest spell of doubt to bridge


class JointOptions(Options):
    min_confidence: float = Field(0.3, ge=0, le=1, description="Interpolate joints below this")
    scale_window_s: float = Field(10, ge=1, description="Of the median size of the body")


class Body(NamedTuple):
    """One track's OpenPose-18 joints (frames, 18, 2), and its runs of frames without a gap."""

    times_s: Floats
    joints: Floats
    runs: list[NDArray[np.intp]]


class Derived(NamedTuple):
    values: Floats  # (rows, width)
    nobody: NDArray[np.bool_]
    carry: Any


def derive_by_track(
    compute: Callable[[Body], Floats],
    width: int,
    pose: pa.Table,
    carry: Any,
    look_back_s: float,
    min_confidence: float,
) -> Derived:
    """The last `look_back_s` of the part before come first, so that values run on unbroken."""
    earlier = pa.Table.from_pylist(carry or [], pose.schema)
    rows = pa.concat_tables([earlier, pose])
    times_s, tracks = rows["time_s"].to_numpy(), rows["track"].fill_null(-1).to_numpy()
    values = np.zeros((width, len(rows)), np.float32).T
    for track in np.unique(tracks[tracks >= 0]):
        members = np.flatnonzero(tracks == track)
        values[members] = compute(_body(rows.take(members), members, min_confidence))
    recent = np.searchsorted(times_s, times_s[-1] - look_back_s)
    carry = rows[max(0, recent - 1) :].to_pylist()
    return Derived(values[len(earlier) :], tracks[len(earlier) :] < 0, carry)


def running_median(times_s: Floats, sizes: Floats, window_s: float) -> Floats:
    """Of each column of `sizes`, and of those the largest. Never 0."""
    # Windows stay inside the track, so a clip shorter than one has a single median.
    starts_s = np.arange(times_s[0], max(times_s[-1] - window_s, times_s[0]) + 1e-9)
    windows = np.searchsorted(times_s, np.column_stack([starts_s, starts_s + window_s]))
    filled = windows[:, 0] < windows[:, 1]
    medians = [np.median(sizes[start:end], axis=0).max() for start, end in windows[filled]]
    return np.asarray(np.interp(times_s, starts_s[filled] + window_s / 2, medians)).clip(1e-9)


def _body(rows: pa.Table, positions: NDArray[np.intp], min_confidence: float) -> Body:
    times_s = rows["time_s"].to_numpy()
    lists = [pc.list_flatten(rows[name]).to_numpy() for name in ("x_px", "y_px", "confidence")]
    blazepose = np.column_stack(lists).astype(float).reshape(len(rows), -1, 3)
    body = coco_to_openpose(blazepose[:, COCO_IN_BLAZEPOSE])
    joints = bridge(times_s, body[..., :2], body[..., 2] >= min_confidence, _GAP_S)
    runs = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(positions) > 1) + 1)
    return Body(times_s, joints, runs)
