"""Finds points that can be followed, and moves them. A pixel's centre has whole coordinates."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from features.compiled import compiled
from features.contract import Floats, Image

GONE = -1.0  # the x of a point that has left the picture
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
    shape: tuple[int, int],
    taken: NDArray[np.bool_],
    spacing_px: int,
) -> Floats:
    """Each point's next x and y, then its step without the camera's. Marks the cells it reaches.

    The flows may be coarser than the points' image, whose `shape` is given.
    """
    height, width = f32(shape[0]), f32(shape[1])
    growth_x, growth_y = width / f32(flow.shape[2]), height / f32(flow.shape[1])
    moved = np.empty_like(points)
    for at in range(len(points)):
        x, y = points[at, 0], points[at, 1]
        moved[at, 0], moved[at, 1], moved[at, 2], moved[at, 3] = GONE, 0, 0, 0
        if x == GONE:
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


@compiled
def worth_keeping(paths: Floats, scale: float, paces: Floats) -> NDArray[np.intp]:
    """Which of `paths` (frames, points, 4) are not still, wild, a jump, or the camera's doing.

    `paces` says how many of a trajectory's steps each frame lasted.
    """
    frames, kept = len(paths), np.zeros(paths.shape[1], np.bool_)
    for at in range(len(kept)):
        path = paths[:, at]
        if path[-1, 0] == GONE:
            continue
        own_px = 0.0
        for frame in range(1, frames):
            own_px = max(
                own_px, (path[frame, 2] ** 2 + path[frame, 3] ** 2) / paces[frame - 1] ** 2
            )
        if np.sqrt(own_px) * scale <= 1:
            continue
        length_px = longest_px = 0.0
        for frame in range(1, frames):
            dx, dy = path[frame, 0] - path[frame - 1, 0], path[frame, 1] - path[frame - 1, 1]
            step_px = scale * np.sqrt(dx * dx + dy * dy)
            length_px, longest_px = length_px + step_px, max(longest_px, step_px)
        spread_px = scale * max(path[:, 0].std(), path[:, 1].std())
        is_jump = longest_px > 20 and longest_px > 0.7 * length_px
        kept[at] = np.sqrt(3) <= spread_px <= 50 and not is_jump
    return np.flatnonzero(kept)
