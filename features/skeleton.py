"""Joint layouts, and repairs to sequences of joints. Arrays are (frames, joints, coordinates)."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats

OPENPOSE_18 = (
    *("nose", "neck"),
    *("right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist"),
    *("right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle"),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
)
NECK, SHOULDERS, HIPS = 1, [2, 5], [8, 11]

_CHAINS = ((0, 1, 2, 3, 4), (1, 5, 6, 7), (2, 8, 9, 10), (5, 11, 12, 13), (0, 14, 16), (0, 15, 17))
OPENPOSE_EDGES = tuple(edge for chain in _CHAINS for edge in pairwise(chain))

COCO_IN_BLAZEPOSE = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_COCO_IN_OPENPOSE_ORDER = [0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]


def coco_to_openpose(joints: Floats) -> Floats:
    neck = joints[:, 5:7].mean(axis=1)
    return np.insert(joints[:, _COCO_IN_OPENPOSE_ORDER], NECK, neck, axis=1)


def torso(joints: NDArray[Any]) -> NDArray[Any]:
    """From the neck to the middle of the hips, of OpenPose-18 joints."""
    return np.asarray(joints[:, HIPS].mean(axis=1) - joints[:, NECK])


def bridge(times_s: Floats, joints: Floats, sure: NDArray[np.bool_], max_gap_s: float) -> Floats:
    """Interpolate joints across short spells of doubt. In longer ones, the estimate stands."""
    joints = joints.copy()
    for joint in np.flatnonzero(sure.any(axis=0) & ~sure.all(axis=0)):
        known = sure[:, joint]
        bounds_s = np.concatenate([[-np.inf], times_s[known], [np.inf]])
        after = np.searchsorted(bounds_s, times_s)
        bridged = ~known & (bounds_s[after] - bounds_s[after - 1] <= max_gap_s)
        joints[bridged, joint] = at_times(times_s[bridged], times_s[known], joints[known, joint])
    return joints


def at_times(wanted_s: Floats, times_s: Floats, values: Floats) -> Floats:
    """Linear interpolation along the first axis, holding the ends."""
    places = np.interp(wanted_s, times_s, np.arange(len(times_s)))
    before = places.astype(int)
    after = np.minimum(before + 1, len(times_s) - 1)
    weights = (places - before).astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray(values[before] + weights * (values[after] - values[before]))
