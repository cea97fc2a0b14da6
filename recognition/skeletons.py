"""One person's joints through a sample, and the ways to normalise them."""

from typing import NamedTuple

import numpy as np

from features.contract import Floats
from features.layouts import Layout
from features.skeleton import at_times, bridge

_SURE, _GAP_S = 0.3, 1.0
_FARTHEST = 20  # in torso lengths, or one broken clip would set the scale for all


class Skeleton(NamedTuple):
    """Evenly spaced steps with no joint missing: in the picture's plane, or in 3-D."""

    layout: Layout
    track: int
    times_s: Floats
    joints: Floats  # (steps, joints, 2 or 3)
    confidence: Floats

    @property
    def pelvis(self) -> Floats:
        return np.asarray(self.joints[:, self.layout.hips].mean(axis=1))

    @property
    def neck(self) -> Floats:
        return np.asarray(self.joints[:, self.layout.shoulders].mean(axis=1))

    @property
    def torso_lengths(self) -> Floats:
        """Floored, since a torso that points at the camera has none."""
        spans = np.ptp(self.joints, axis=1).max(axis=1)
        lengths = np.linalg.norm(self.neck - self.pelvis, axis=1)
        return np.asarray(np.maximum(lengths, 0.1 * spans).clip(1e-9))

    def at(self, times_s: Floats) -> "Skeleton":
        joints, confidence = (at_times(times_s, self.times_s, each) for each in self[3:])
        return self._replace(times_s=times_s, joints=joints, confidence=confidence)


def resampled(raw: Skeleton, steps: int) -> Skeleton | None:
    """`raw` may lack joints. One that is never seen stays at the body's centre."""
    known = ~np.isnan(raw.joints[..., 0])
    if known.any(axis=0).sum() < 2:
        return None
    confidence = np.where(known, np.nan_to_num(raw.confidence), 0)
    joints = bridge(raw.times_s, np.nan_to_num(raw.joints), confidence >= _SURE, _GAP_S)
    joints = np.where(known[..., None], joints, bridge(raw.times_s, joints, known, np.inf))
    joints[:, ~known.any(axis=0)] = joints[:, known.any(axis=0)].mean(axis=1, keepdims=True)
    whole = raw._replace(joints=joints.astype(np.float32), confidence=confidence.astype(np.float32))
    return whole.at(np.linspace(raw.times_s[0], raw.times_s[-1], steps))


def from_one_origin(skeleton: Skeleton) -> Floats:
    """MAF-Net's: from the middle step's pelvis, in median torso lengths."""
    origin = skeleton.pelvis[len(skeleton.joints) // 2]
    joints = (skeleton.joints - origin) / np.median(skeleton.torso_lengths)
    return np.asarray(joints.clip(-_FARTHEST, _FARTHEST), np.float32)


def from_the_pelvis(skeleton: Skeleton) -> Floats:
    """At each step, in torso lengths, with the pelvis's own path as a last joint."""
    from scipy.ndimage import median_filter, uniform_filter1d

    # People come nearer and go, so their size is a running one.
    window = len(skeleton.joints) // 3 | 1
    sizes = median_filter(skeleton.torso_lengths, window, mode="nearest")
    sizes = uniform_filter1d(sizes, window // 2 | 1, mode="nearest")[:, None]
    pelvis = skeleton.pelvis
    path = np.cumsum(np.diff(pelvis, axis=0, prepend=pelvis[:1]) / sizes, axis=0)
    joints = (skeleton.joints - pelvis[:, None]) / sizes[:, None]
    joints = np.concatenate([joints, (path - path.mean(axis=0))[:, None]], axis=1)
    return np.asarray(joints, np.float32)


def most_moved(skeleton: Skeleton, time_s: float) -> int:
    """The joint farthest from where it was at first or, at the first step, in the middle."""
    first_s, middle_s = skeleton.times_s[[0, len(skeleton.times_s) // 2]]
    shown, other = skeleton.at(np.array([time_s, first_s if time_s > first_s else middle_s])).joints
    return int(np.linalg.norm(shown - other, axis=1).argmax())
