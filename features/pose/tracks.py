"""What the tables that are derived from `pose` share."""

from abc import abstractmethod
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from features.contract import Floats, Options, TableExtractor
from features.layouts import Layout
from features.pose.joints import coordinates, per_joint
from features.skeleton import bridge, to_openpose

_GAP_S = 1.0  # the longest spell of doubt to bridge


class JointOptions(Options):
    min_confidence: float = Field(0.3, ge=0, le=1, description="Interpolate joints below this")


class Body(NamedTuple):
    """One track's OpenPose-18 joints (frames, 18, 2), and its runs of frames without a gap."""

    times_s: Floats
    joints: Floats
    runs: list[NDArray[np.intp]]


JointOptionsT = TypeVar("JointOptionsT", bound=JointOptions)


class TrackExtractor(TableExtractor[JointOptionsT]):
    """Gives a row for each row of `pose`, one person at a time."""

    needs = ("pose",)

    @abstractmethod
    def of_track(self, body: Body) -> Floats: ...

    def by_track(
        self, pose: pa.Table, width: int, look_back_s: float
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """(rows, width), and the rows with nobody.

        The last `look_back_s` of the part before come first, so that values run on unbroken.
        """
        earlier = pa.Table.from_pylist(self.carry or [], pose.schema)
        rows = pa.concat_tables([earlier, pose])
        times_s, tracks = rows["time_s"].to_numpy(), rows["track"].fill_null(-1).to_numpy()
        _, places = np.unique(rows["frame"], return_inverse=True)  # people share frames
        values = np.zeros((width, len(rows)), np.float32).T
        for track in np.unique(tracks[tracks >= 0]):
            own = np.flatnonzero(tracks == track)
            body = _body(rows.take(own), places[own], self.layout, self.options.min_confidence)
            values[own] = self.of_track(body)
        recent = np.searchsorted(times_s, times_s[-1] - look_back_s)
        self.carry = rows[np.searchsorted(times_s, times_s[max(0, recent - 1)]) :].to_pylist()
        return values[len(earlier) :], tracks[len(earlier) :] < 0


def running_median(times_s: Floats, sizes: Floats, window_s: float = 10) -> Floats:
    """Of each column of `sizes`, and of those the largest. Never 0; NaN if no size is known."""
    # Windows stay inside the track, so a clip shorter than one has a single median.
    starts_s = np.arange(times_s[0], max(times_s[-1] - window_s, times_s[0]) + 1e-9)
    windows = np.searchsorted(times_s, np.column_stack([starts_s, starts_s + window_s]))
    known = np.append(0, np.cumsum(~np.isnan(sizes).all(axis=1)))
    filled = known[windows[:, 0]] < known[windows[:, 1]]
    if not filled.any():
        return np.full(len(sizes), _largest_median(sizes)).clip(1e-9)
    medians = [_largest_median(sizes[start:end]) for start, end in windows[filled]]
    return np.asarray(np.interp(times_s, starts_s[filled] + window_s / 2, medians)).clip(1e-9)


def _largest_median(sizes: Floats) -> float:
    columns = (column[~np.isnan(column)] for column in sizes.T)
    return max((float(np.median(column)) for column in columns if len(column)), default=np.nan)


def _body(rows: pa.Table, places: NDArray[np.intp], layout: Layout, min_confidence: float) -> Body:
    times_s = rows["time_s"].to_numpy()
    body = to_openpose(per_joint(rows, [*coordinates(rows)[:2], "confidence"]), layout)
    sure = (body[..., 2] >= min_confidence) & ~np.isnan(body[..., 0])
    joints = bridge(times_s, body[..., :2], sure, _GAP_S)
    runs = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(places) > 1) + 1)
    return Body(times_s, joints, runs)
