"""Finds points that can be followed, and moves them. A pixel's centre has whole coordinates."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from features.compiled import compiled
from features.contract import Floats, Image

_GONE = -1.0  # the x of a point that has left the picture
_QUALITY = 0.001  # of the picture's greatest cornerness
f32 = np.float32


def cornerness(grey: Image) -> Floats:
    """The smaller eigenvalue of the 3×3 structure tensor, or 0 where it is too small to follow."""
    values = _smaller_eigenvalues(cv2.copyMakeBorder(grey, 2, 2, 2, 2, cv2.BORDER_REFLECT_101))
    cv2.threshold(values, _QUALITY * float(values.max()), 0, cv2.THRESH_TOZERO, values)
    return values


@compiled
def _smaller_eigenvalues(padded: Any) -> Floats:
    height, width = padded.shape[0] - 4, padded.shape[1] - 4
    values = np.empty((height, width), f32)
    products = np.zeros((3, 3, width + 2), f32)  # of the last three rows
    sums = np.empty((3, width + 2), f32)
    for y in range(height + 2):
        above, row, below, newest = padded[y], padded[y + 1], padded[y + 2], products[y % 3]
        for x in range(width + 2):
            falling, rising = f32(below[x + 2]) - f32(above[x]), f32(above[x + 2]) - f32(below[x])
            dx = falling + rising + f32(2) * (f32(row[x + 2]) - f32(row[x]))
            dy = falling - rising + f32(2) * (f32(below[x + 1]) - f32(above[x + 1]))
            newest[0, x], newest[1, x], newest[2, x] = dx * dx, dx * dy, dy * dy
        if y < 2:
            continue
        for term in range(3):
            for x in range(width + 2):
                sums[term, x] = products[0, term, x] + products[1, term, x] + products[2, term, x]
        for x in range(width):
            xx = sums[0, x] + sums[0, x + 1] + sums[0, x + 2]
            xy = sums[1, x] + sums[1, x + 1] + sums[1, x + 2]
            yy = sums[2, x] + sums[2, x + 1] + sums[2, x + 2]
            values[y - 2, x] = xx + yy - np.sqrt((xx - yy) * (xx - yy) + f32(4) * xy * xy)
    return values


@compiled
def sample(strengths: Floats, taken: NDArray[np.bool_], spacing_px: int) -> Floats:
    """The centres of the free cells that have texture, in the form that `advance` gives."""
    points, count = np.zeros((taken.size, 4), f32), 0
    for row in range(strengths.shape[0] // spacing_px):
        for column in range(strengths.shape[1] // spacing_px):
            x, y = column * spacing_px + spacing_px // 2, row * spacing_px + spacing_px // 2
            if not taken[row, column] and strengths[y, x] > 0:
                points[count, 0], points[count, 1] = x, y
                count += 1
    return points[:count].copy()


@compiled
def advance(
    points: Floats,
    flow: Floats,
    steadied: Floats,
    height: int,
    width: int,
    spacing_px: int,
    taken: NDArray[np.bool_],
) -> Floats:
    """Each point's next x and y, then its step without the camera's. Marks the cells it reaches.

    The flows may be coarser than the points' image, whose size is given.
    """
    growth_x, growth_y = f32(width / flow.shape[2]), f32(height / flow.shape[1])
    moved = np.zeros_like(points)
    for at in range(len(points)):
        x, y = points[at, 0], points[at, 1]
        moved[at, 0] = _GONE
        if x == _GONE:
            continue
        column = min(int((x + f32(0.5)) / growth_x), flow.shape[2] - 1)
        row = min(int((y + f32(0.5)) / growth_y), flow.shape[1] - 1)
        x, y = x + flow[0, row, column] * growth_x, y + flow[1, row, column] * growth_y
        if 0 < x < width and 0 < y < height:
            moved[at, 0], moved[at, 1] = x, y
            moved[at, 2] = steadied[0, row, column] * growth_x
            moved[at, 3] = steadied[1, row, column] * growth_y
            taken[int(y / f32(spacing_px)), int(x / f32(spacing_px))] = True
    return moved
