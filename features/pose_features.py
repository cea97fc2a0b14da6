"""The table `pose_features`: MAF-Net's 283 distances, angles, velocities and accelerations."""

from collections.abc import Mapping
from itertools import combinations, pairwise

import numpy as np
import pyarrow as pa
from pydantic import Field

from features.contract import Floats, column, per_frame
from features.layouts import OPENPOSE
from features.pose import TRACK
from features.pose.tracks import Body, JointOptions, TrackExtractor, running_median
from features.skeleton import at_times, torso

_JOINTS = OPENPOSE.joints
_PAIRS = np.array(list(combinations(range(len(_JOINTS)), 2)))
# In the order of the columns.
_CHAINS = ((0, 1, 2, 3, 4), (1, 5, 6, 7), (2, 8, 9, 10), (5, 11, 12, 13), (0, 14, 16), (0, 15, 17))
_LIMBS = np.array([*(limb for chain in _CHAINS for limb in pairwise(chain)), (2, 16), (5, 17)])

NAMES = [
    "progress",
    *(f"distance_{_JOINTS[a]}_to_{_JOINTS[b]}" for a, b in _PAIRS),
    *(
        f"angle_{_JOINTS[a]}_to_{_JOINTS[b]}_from_{reference}_rad"
        for a, b in _LIMBS
        for reference in ("horizontal", "vertical", "torso")
    ),
    *(f"velocity_{joint}_{axis}_per_s" for joint in _JOINTS for axis in "xy"),
    *(f"acceleration_{joint}_{axis}_per_s2" for joint in _JOINTS for axis in "xy"),
]
_MEANINGS = {
    "progress": "Position within the track, from 0 to below 1; starts again in each part",
    "distance": "Between two joints, in shoulder widths",
    "angle": "Between a limb and rightwards, downwards or neck-to-pelvis; 0 to π",
    "velocity": "Shoulder widths a second; 0 where a run of poses starts",
    "acceleration": "Shoulder widths a second squared; 0 where a run of poses starts",
}


def body_scale(times_s: Floats, joints: Floats) -> Floats:
    """The running median of shoulder width, floored because it collapses in profile."""
    shoulders = np.linalg.norm(np.subtract(*joints[:, OPENPOSE.shoulders].swapaxes(0, 1)), axis=-1)
    sizes = np.column_stack([shoulders, np.linalg.norm(torso(joints), axis=-1) / 4])
    return running_median(times_s, sizes)


def shape_features(joints: Floats, scale: Floats) -> Floats:
    """Distances and angles of OpenPose-18 joints (frames, 18, 2)."""
    points = joints[..., 0] + 1j * joints[..., 1]
    distances = np.abs(points[:, _PAIRS[:, 0]] - points[:, _PAIRS[:, 1]]) / scale[:, None]
    limbs = points[:, _LIMBS[:, 1]] - points[:, _LIMBS[:, 0]]
    spine = torso(points)
    references = np.column_stack([np.ones_like(spine), np.full_like(spine, 1j), spine])
    turns = limbs[:, :, None] * references[:, None, :].conj()
    angles = np.where(turns == 0, 0, np.abs(np.angle(turns)))
    return np.hstack([distances, angles.reshape(len(joints), -1)])


def rate_of_change(times_s: Floats, values: Floats, over_s: float) -> Floats:
    """A backward difference over a fixed time, so that noise does not grow with frame rate."""
    earlier_s = np.maximum(times_s - over_s, times_s[0])
    change = values - at_times(earlier_s, times_s, values)
    return np.asarray(change / np.maximum(times_s - earlier_s, 1e-9)[:, None])


class PoseFeatureOptions(JointOptions):
    difference_s: float = Field(0.1, gt=0, le=5, description="Time over which rates are taken")


class PoseFeatures(TrackExtractor[PoseFeatureOptions]):
    """283 features for each row of `pose`, unchanged by where and how large the person is."""

    table = "pose_features"
    options_type = PoseFeatureOptions
    code_version = 1
    schema = per_frame(
        TRACK, *(column(name, pa.float32(), _MEANINGS[name.split("_")[0]]) for name in NAMES)
    )

    def derive(self, upstream: Mapping[str, pa.Table]) -> pa.Table:
        pose = upstream["pose"]
        values, nobody = self.by_track(pose, len(NAMES), 2 * self.options.difference_s)
        features = [pa.array(feature, mask=nobody | np.isnan(feature)) for feature in values.T]
        return pa.table(
            [pose["frame"], pose["time_s"], pose["track"], *features], self.schema.names
        )

    def of_track(self, body: Body) -> Floats:
        times_s, joints, runs = body
        scale = body_scale(times_s, joints)

        rates = []
        over_s = self.options.difference_s
        for run in runs:
            velocity = rate_of_change(times_s[run], joints[run].reshape(len(run), -1), over_s)
            acceleration = rate_of_change(times_s[run], velocity, over_s)
            rates.append(np.hstack([velocity, acceleration]) / scale[run, None])
        progress = np.arange(len(joints)) / len(joints)
        return np.column_stack([progress, shape_features(joints, scale), np.vstack(rates)])
