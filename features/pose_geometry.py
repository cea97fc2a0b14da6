"""The table `pose_geometry`: Negin and Brémond's distance and angle descriptors."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from pydantic import Field

from features.contract import Floats, column, per_frame
from features.pose import TRACK
from features.pose.tracks import Body, JointOptions, TrackExtractor, running_median
from features.skeleton import NECK, at_times, torso

_JOINTS = 8  # OpenPose's first: nose, neck, and each shoulder, elbow and wrist


def distances_and_angles(times_s: Floats, joints: Floats, lags_s: Floats) -> Floats:
    """To each joint from each joint `lags_s` earlier: (frames, 2, lags, now, then)."""
    earlier = np.stack([at_times(times_s - lag_s, times_s, joints) for lag_s in lags_s], axis=1)
    dx, dy = np.moveaxis(joints[:, None, :, None] - earlier[:, :, None], -1, 0)
    # Without the rounding, a joint at rest would point wherever the last bit fell.
    return np.stack([np.hypot(dx, dy), np.arctan2(dx.round(9) + 0.0, dy.round(9) + 0.0)], axis=1)


class PoseGeometryOptions(JointOptions):
    lags: int = Field(
        4, ge=0, le=32, description="Earlier moments that each frame is compared with"
    )
    lag_s: float = Field(0.1, gt=0, le=5, description="The time between them")


class PoseGeometry(TrackExtractor[PoseGeometryOptions]):
    """For each row of `pose`, how 8 joints lie to each other, now and a moment ago."""

    table = "pose_geometry"
    options_type = PoseGeometryOptions
    code_version = 1
    profiles = ()
    schema = per_frame(
        TRACK,
        column("distance", pa.list_(pa.float32()), "64 pairs at each lag from 0, in torso lengths"),
        column("angle_rad", pa.list_(pa.float32()), "Their directions: 0 is down, π/2 right"),
    )

    def derive(self, upstream: Mapping[str, pa.Table]) -> pa.Table:
        pose, options = upstream["pose"], self.options
        width, look_back_s = _JOINTS**2 * (options.lags + 1), options.lags * options.lag_s
        values, nobody = self.by_track(pose, 2 * width, look_back_s)
        offsets = np.concatenate([[0], np.cumsum(~nobody) * width]).astype(np.int32)
        lists = [
            pa.ListArray.from_arrays(
                offsets, pa.array(half.ravel(), from_pandas=True), mask=pa.array(nobody)
            )
            for half in np.hsplit(values[~nobody], 2)
        ]
        return pa.table([pose["frame"], pose["time_s"], pose["track"], *lists], self.schema.names)

    def of_track(self, body: Body) -> Floats:
        times_s, joints, runs = body
        lengths = np.linalg.norm(torso(joints), axis=-1, keepdims=True)
        scale = running_median(times_s, lengths)
        upper = (joints[:, :_JOINTS] - joints[:, [NECK]]) / scale[:, None, None]
        lags_s = self.options.lag_s * np.arange(self.options.lags + 1)
        described = [distances_and_angles(times_s[run], upper[run], lags_s) for run in runs]
        return np.concatenate(described).reshape(len(joints), -1)
