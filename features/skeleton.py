"""Conversions and repairs of sequences of joints. Arrays are (frames, joints, coordinates)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats
from features.layouts import BLAZEPOSE, COCO, OPENPOSE, Layout

COCO_IN_BLAZEPOSE = BLAZEPOSE.find(*COCO.joints)
[NECK] = OPENPOSE.neck


def to_openpose(joints: Floats, layout: Layout) -> Floats:
    """OpenPose's 18 joints. A head stands in for the nose; what the layout lacks is NaN."""
    stand_ins = {"nose": layout.find("nose", "head"), "neck": layout.neck}
    converted = np.full((len(joints), len(OPENPOSE.joints), joints.shape[2]), np.nan)
    for place, name in enumerate(OPENPOSE.joints):
        if sources := stand_ins.get(name) or layout.find(name):
            converted[:, place] = joints[:, sources].mean(axis=1)
    return converted


def torso(joints: NDArray[Any]) -> NDArray[Any]:
    """From the neck to the middle of the hips, of OpenPose-18 joints."""
    return np.asarray(joints[:, OPENPOSE.hips].mean(axis=1) - joints[:, NECK])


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
