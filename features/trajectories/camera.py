"""The camera's motion between two frames, as a homography in the pixels of one flow."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from features.compiled import compiled
from features.contract import Floats, Image

_MIN_MATCHES, _MIN_INLIERS = 50, 25
f32 = np.float32


def estimate(
    strengths: Floats,
    flow: Floats,
    people: Sequence[Sequence[float]],
    max_corners: int,
    tolerance_px: float,
) -> Floats | None:
    """From the strongest corners outside the boxes of `people`; None if they are too few."""
    background = strengths.copy()
    for box in people:
        left, top, right, bottom = (max(round(edge), 0) for edge in box)
        background[top:bottom, left:right] = 0
    peaks = _peaks(background)
    if len(peaks) > max_corners:
        peaks = peaks[np.argsort(-background.ravel()[peaks], kind="stable")[:max_corners]]
    if len(peaks) <= _MIN_MATCHES:
        return None
    ys, xs = np.divmod(peaks, flow.shape[2])
    corners = np.column_stack([xs, ys]).astype(f32)
    moved = corners + flow[:, ys, xs].T
    homography, inliers = cv2.findHomography(corners, moved, cv2.USAC_FAST, tolerance_px)
    return None if homography is None or inliers.sum() <= _MIN_INLIERS else np.asarray(homography)


def rescaled(homography: Floats, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Floats:
    """The same motion in an image of another size."""
    x, y = new_shape[-1] / shape[-1], new_shape[-2] / shape[-2]
    there = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    back = np.array([[1 / x, 0, (1 / x - 1) / 2], [0, 1 / y, (1 / y - 1) / 2], [0, 0, 1]])
    return np.asarray(there @ homography @ back)


def warp_back(after: Image, before: Image, homography: Floats) -> Image:
    """The later frame as a still camera would have seen it. What has left the view is as before."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size: Any = after.shape[::-1]
    warped = cv2.warpPerspective(
        after, homography, size, before.copy(), flags, cv2.BORDER_TRANSPARENT
    )
    return np.asarray(warped)


@compiled
def subtract(flow: Floats, homography: Floats) -> Floats:
    """The flow less the camera's."""
    (xx, xy, x1), (yx, yy, y1), (wx, wy, w1) = homography.astype(f32)
    steadied = np.empty_like(flow)
    for row in range(flow.shape[1]):
        for column in range(flow.shape[2]):
            x, y = f32(np.int32(column)), f32(row)
            depth = max(wx * x + wy * y + w1, f32(0.1))  # a wild fit must not divide by zero
            steadied[0, row, column] = flow[0, row, column] + x - (xx * x + xy * y + x1) / depth
            steadied[1, row, column] = flow[1, row, column] + y - (yx * x + yy * y + y1) / depth
    return steadied


def _peaks(strengths: Floats) -> Any:
    """Flat indices of the corners that are the strongest within two pixels."""
    nearby = cv2.dilate(strengths, np.ones((5, 5), np.uint8))
    return np.flatnonzero((strengths == nearby) & (strengths > 0))
