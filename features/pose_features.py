"""The table `pose_features`: MAF-Net's 283 distances, angles, velocities and accelerations."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from features.contract import Floats, Options, TableExtractor, column, per_frame
from features.pose import TRACK
from features.skeleton import (
    COCO_IN_BLAZEPOSE,
    HIPS,
    NECK,
    OPENPOSE_18,
    OPENPOSE_EDGES,
    SHOULDERS,
    at_times,
    bridge,
    coco_to_openpose,
)

_PAIRS = np.array(list(combinations(range(len(OPENPOSE_18)), 2)))
_LIMBS = np.array([*OPENPOSE_EDGES, (2, 16), (5, 17)])
_GAP_S = 1.0  # the longest spell of doubt to bridge

NAMES = [
    "progress",
    *(f"distance_{OPENPOSE_18[a]}_to_{OPENPOSE_18[b]}" for a, b in _PAIRS),
    *(
        f"angle_{OPENPOSE_18[a]}_to_{OPENPOSE_18[b]}_from_{reference}_rad"
        for a, b in _LIMBS
        for reference in ("horizontal", "vertical", "torso")
    ),
    *(f"velocity_{joint}_{axis}_per_s" for joint in OPENPOSE_18 for axis in "xy"),
    *(f"acceleration_{joint}_{axis}_per_s2" for joint in OPENPOSE_18 for axis in "xy"),
]
_MEANINGS = {
    "progress": "Position within the track, from 0 to below 1; starts again in each part",
    "distance": "Between two joints, in shoulder widths",
    "angle": "Between a limb and rightwards, downwards or neck-to-pelvis; 0 to π",
    "velocity": "Shoulder widths a second; 0 where a run of poses starts",
    "acceleration": "Shoulder widths a second squared; 0 where a run of poses starts",
}


def body_scale(times_s: Floats, joints: Floats, window_s: float) -> Floats:
    """The running median of shoulder width, floored because it collapses in profile."""
    shoulders = np.linalg.norm(np.subtract(*joints[:, SHOULDERS].swapaxes(0, 1)), axis=-1)
    sizes = np.column_stack([shoulders, np.linalg.norm(_torso(joints), axis=-1) / 4])
    # Windows stay inside the track, so a clip shorter than one has a single median.
    starts_s = np.arange(times_s[0], max(times_s[-1] - window_s, times_s[0]) + 1e-9)
    windows = np.searchsorted(times_s, np.column_stack([starts_s, starts_s + window_s]))
    filled = windows[:, 0] < windows[:, 1]
    medians = [np.median(sizes[start:end], axis=0).max() for start, end in windows[filled]]
    return np.asarray(np.interp(times_s, starts_s[filled] + window_s / 2, medians)).clip(1e-9)


def shape_features(joints: Floats, scale: Floats) -> Floats:
    """Distances and angles of OpenPose-18 joints (frames, 18, 2)."""
    points = joints[..., 0] + 1j * joints[..., 1]
    distances = np.abs(points[:, _PAIRS[:, 0]] - points[:, _PAIRS[:, 1]]) / scale[:, None]
    limbs = points[:, _LIMBS[:, 1]] - points[:, _LIMBS[:, 0]]
    torso = _torso(points)
    references = np.column_stack([np.ones_like(torso), np.full_like(torso, 1j), torso])
    turns = limbs[:, :, None] * references[:, None, :].conj()
    angles = np.where(turns == 0, 0, np.abs(np.angle(turns)))
    return np.hstack([distances, angles.reshape(len(joints), -1)])


def rate_of_change(times_s: Floats, values: Floats, over_s: float) -> Floats:
    """A backward difference over a fixed time, so that noise does not grow with frame rate."""
    earlier_s = np.maximum(times_s - over_s, times_s[0])
    change = values - at_times(earlier_s, times_s, values)
    return np.asarray(change / np.maximum(times_s - earlier_s, 1e-9)[:, None])


def _torso(joints: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(joints[:, HIPS].mean(axis=1) - joints[:, NECK])


class PoseFeatureOptions(Options):
    min_confidence: float = Field(0.3, ge=0, le=1, description="Interpolate joints below this")
    difference_s: float = Field(0.1, gt=0, le=5, description="Time over which rates are taken")
    scale_window_s: float = Field(10, ge=1, description="Of the median shoulder width")


class PoseFeatures(TableExtractor[PoseFeatureOptions]):
    """283 features for each row of `pose`, unchanged by where and how large the person is."""

    table = "pose_features"
    options_type = PoseFeatureOptions
    code_version = 1
    needs = ("pose",)
    schema = per_frame(
        TRACK, *(column(name, pa.float32(), _MEANINGS[name.split("_")[0]]) for name in NAMES)
    )

    def derive(self, upstream: Mapping[str, pa.Table]) -> pa.Table:
        pose = upstream["pose"]
        # The last moments of the part before come first, so that rates run on across the cut.
        earlier = pa.Table.from_pylist(self.carry or [], pose.schema)
        rows = pa.concat_tables([earlier, pose])
        times_s, tracks = rows["time_s"].to_numpy(), rows["track"].fill_null(-1).to_numpy()
        recent = np.searchsorted(times_s, times_s[-1] - 2 * self.options.difference_s)
        self.carry = rows[max(0, recent - 1) :].to_pylist()

        values = np.zeros((len(NAMES), len(rows)), np.float32)
        for track in np.unique(tracks[tracks >= 0]):
            members = np.flatnonzero(tracks == track)
            values[:, members] = self._of_track(rows.take(members), members).T

        nobody = tracks[len(earlier) :] < 0
        features = [pa.array(feature, mask=nobody) for feature in values[:, len(earlier) :]]
        return pa.table(
            [pose["frame"], pose["time_s"], pose["track"], *features], self.schema.names
        )

    def _of_track(self, rows: pa.Table, positions: NDArray[np.intp]) -> Floats:
        times_s = rows["time_s"].to_numpy()
        lists = [pc.list_flatten(rows[name]).to_numpy() for name in ("x_px", "y_px", "confidence")]
        blazepose = np.column_stack(lists).astype(float).reshape(len(rows), -1, 3)
        body = coco_to_openpose(blazepose[:, COCO_IN_BLAZEPOSE])
        joints = bridge(times_s, body[..., :2], body[..., 2] >= self.options.min_confidence, _GAP_S)
        scale = body_scale(times_s, joints, self.options.scale_window_s)

        rates = []
        over_s = self.options.difference_s
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(positions) > 1) + 1):
            velocity = rate_of_change(times_s[run], joints[run].reshape(len(run), -1), over_s)
            acceleration = rate_of_change(times_s[run], velocity, over_s)
            rates.append(np.hstack([velocity, acceleration]) / scale[run, None])
        progress = np.arange(len(rows)) / len(rows)
        return np.column_stack([progress, shape_features(joints, scale), np.vstack(rates)])
