"""A person's way through a room, and what their body does on it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats
from features.skeleton import at_times

STEP_S = 0.2

# Among the 13 joints of `thirteen_in`.
_HEAD, _SHOULDERS, _HIPS = 0, [1, 2], [7, 8]
_LIMBS = [[3, 5, 9], [4, 6, 10]]  # elbow, wrist and knee of each side
_DWELLING = 0.6  # torso lengths a second


class Path(NamedTuple):
    times_s: Floats
    joints: Floats  # (steps, 13, 2 or 3); may be NaN

    def part(self, rows: Any) -> "Path":
        return Path(self.times_s[rows], self.joints[rows])

    def thinned(self) -> "Path":
        """The first row of each `STEP_S` that shows the hips and shoulders."""
        whole = self.part(~np.isnan(self.joints[:, _SHOULDERS + _HIPS]).any(axis=(1, 2)))
        return whole.part(np.diff((whole.times_s + 1e-6) // STEP_S, prepend=-1) > 0)

    @property
    def places(self) -> Floats:
        """On the floor or, in a picture, below the hips at the lowest joint."""
        pelvis = self.joints[:, _HIPS].mean(axis=1)
        if pelvis.shape[1] == 3:
            return np.asarray(pelvis[:, ::2])
        return np.column_stack([pelvis[:, 0], np.nanmax(self.joints[..., 1], axis=1)])

    @property
    def size(self) -> float:
        """The torso's length when it is not foreshortened."""
        spines = self.joints[:, _SHOULDERS].mean(axis=1) - self.joints[:, _HIPS].mean(axis=1)
        return max(float(np.percentile(np.linalg.norm(spines, axis=1), 75)), 1e-9)

    @property
    def dwelling(self) -> NDArray[np.bool_]:
        """Whether the person stays in place during the second around each step."""
        places = self.places
        before, after = (
            at_times(self.times_s + gap_s, self.times_s, places) for gap_s in (-0.5, 0.5)
        )
        return np.asarray(np.linalg.norm(after - before, axis=1) < _DWELLING * self.size)

    def postures(self) -> Floats:
        """Heights, reaches and speeds of head and limbs, the same for either hand."""
        pelvis = self.joints[:, _HIPS].mean(axis=1, keepdims=True)
        joints = np.nan_to_num(self.joints - pelvis) / self.size
        heights, reaches = joints[..., 1], np.linalg.norm(joints[..., ::2], axis=2)
        steps = np.linalg.norm(np.diff(joints, axis=0, prepend=joints[:1]), axis=2)
        each = np.stack([heights, reaches, steps], axis=2)
        left, right = (each[:, side].reshape(len(each), -1) for side in _LIMBS)
        return np.hstack([each[:, _HEAD], np.minimum(left, right), np.maximum(left, right)])
