"""Judges and measures finished paths: arrays of (frames, points, 4), as `points.advance` gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.compiled import compiled, inlined
from features.contract import Floats, Image

# In pixels at the working size.
_MIN_SPREAD_PX, _MAX_SPREAD_PX = 3**0.5, 50
_JUMP_PX, _JUMP_SHARE = 20, 0.7
MIN_OWN_STEP_PX = 1

_WINDOW_PX = 7
_CLEARLY = 2
_CAMERA_ERROR = 0.4  # of the least step that counts
_NOISE_LEVELS = 3  # of 255


@compiled
def survivors(paths: Floats, scale: float, clocks: Floats) -> NDArray[np.intp]:
    """Those that are not lost, the camera's doing, still, wild, or one jump.

    `clocks` has each frame's time, in steps of a trajectory.
    """
    kept = np.zeros(paths.shape[1], np.bool_)
    own_squares = np.zeros(len(kept), np.float32)
    for frame in range(1, len(paths)):
        to_step = np.float32((scale / (clocks[frame] - clocks[frame - 1])) ** 2)
        for at in range(len(kept)):
            square = paths[frame, at, 2] ** 2 + paths[frame, at, 3] ** 2
            own_squares[at] = max(own_squares[at], square * to_step)
    for at in range(len(kept)):
        if paths[-1, at, 0] >= 0 and own_squares[at] > MIN_OWN_STEP_PX**2:
            length, longest = _lengths(paths, at)
            spread_px = scale * max(_moments(paths, at, 0)[1], _moments(paths, at, 1)[1])
            is_jump = scale * longest > _JUMP_PX and longest > _JUMP_SHARE * length
            kept[at] = _MIN_SPREAD_PX <= spread_px <= _MAX_SPREAD_PX and not is_jump
    return np.flatnonzero(kept)


@compiled
def confirm(
    paths: Floats, frame: int, before: Image, after: Image, min_step: float, confirmed: Any
) -> int:
    """Mark the paths whose own step into `frame` fits the images clearly better than none.

    Along edges, on blank walls and in noise, flow is a guess, which a pan turns into false motion.
    Returns how many paths are still in doubt.
    """
    for at in range(len(confirmed)):
        x, y = paths[frame, at, 0], paths[frame, at, 1]
        own_x, own_y = paths[frame, at, 2], paths[frame, at, 3]
        if not confirmed[at] and own_x**2 + own_y**2 > min_step**2:
            from_x, from_y = paths[frame - 1, at, 0], paths[frame - 1, at, 1]
            moved = _mismatch(before, after, from_x, from_y, x, y)
            stayed = _mismatch(before, after, from_x, from_y, x - own_x, y - own_y)
            excess = stayed - _CLEARLY * moved - _NOISE_LEVELS**2
            if moved >= 0 and excess > 0:
                # What an error in the camera's motion would give, from the cost of a whole pixel.
                column, row = round(from_x), round(from_y)
                across = _mismatch(before, before, column, row, column + 1, row)
                down = _mismatch(before, before, column, row, column, row + 1)
                confirmed[at] = excess > (across + down) * (_CAMERA_ERROR * min_step) ** 2
    return len(confirmed) - int(confirmed.sum())


@inlined
def _mismatch(before: Image, after: Image, x: float, y: float, to_x: float, to_y: float) -> float:
    """The mean squared difference between two small windows, or -1 if either is cut off."""
    left, top = round(x) - _WINDOW_PX // 2, round(y) - _WINDOW_PX // 2
    to_x, to_y = to_x + left - x, to_y + top - y
    height, width = before.shape
    if min(left, top, to_x, to_y) < 0:
        return -1.0
    if max(left, to_x) + _WINDOW_PX >= width or max(top, to_y) + _WINDOW_PX >= height:
        return -1.0
    across, down, total = to_x % 1, to_y % 1, 0.0
    for row in range(_WINDOW_PX):
        for column in range(_WINDOW_PX):
            i, j = int(to_y) + row, int(to_x) + column
            upper = after[i, j] * (1 - across) + after[i, j + 1] * across
            lower = after[i + 1, j] * (1 - across) + after[i + 1, j + 1] * across
            total += (upper + down * (lower - upper) - before[top + row, left + column]) ** 2
    return total / _WINDOW_PX**2


@compiled
def measure(paths: Floats, shares: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
    """Summaries, places and shapes. `shares` has each frame's time, from 0 to 1.

    A summary is the mean x and y, their standard deviations, and the length. Places (2, steps + 1)
    are evenly spaced in time, and a shape (steps, 2) has the steadied steps between them.
    """
    count = paths.shape[1]
    summaries = np.empty((count, 5))
    places, shapes = np.empty((count, 2, steps + 1)), np.zeros((count, steps, 2))
    for at in range(count):
        summaries[at, 4] = _lengths(paths, at)[0]
        for axis in range(2):
            summaries[at, axis], summaries[at, 2 + axis] = _moments(paths, at, axis)
            places[at, axis, 0] = paths[0, at, axis]
        frame, length = 1, 0.0
        for step in range(steps):
            start, end = step / steps, (step + 1) / steps
            while True:
                span = shares[frame] - shares[frame - 1]
                overlap = (min(end, shares[frame]) - max(start, shares[frame - 1])) / span
                to_go = (shares[frame] - end) / span
                for axis in range(2):
                    shapes[at, step, axis] += overlap * paths[frame, at, 2 + axis]
                    move = paths[frame, at, axis] - paths[frame - 1, at, axis]
                    places[at, axis, step + 1] = paths[frame, at, axis] - to_go * move
                if to_go >= 0:
                    break
                frame += 1
            length += np.sqrt(shapes[at, step, 0] ** 2 + shapes[at, step, 1] ** 2)
        for step in range(steps):
            for axis in range(2):
                shapes[at, step, axis] /= max(length, 1e-9)
    return summaries, places, shapes


@compiled
def frames_inside(paths: Floats, boxes: Floats, people: int) -> Any:
    """(points, people): how often each point is in each person's box.

    A box is left, top, right, bottom, the person's number and the frame's.
    """
    counts = np.zeros((paths.shape[1], people), np.int64)
    for left, top, right, bottom, person, frame in boxes:
        for at in range(len(counts)):
            x, y = paths[int(frame), at, 0], paths[int(frame), at, 1]
            counts[at, int(person)] += left <= x < right and top <= y < bottom
    return counts


@inlined
def _moments(paths: Floats, at: int, axis: int) -> tuple[float, float]:
    """Mean and standard deviation."""
    total = squares = 0.0
    for frame in range(len(paths)):
        total += paths[frame, at, axis]
        squares += np.float64(paths[frame, at, axis]) ** 2
    mean = total / len(paths)
    return mean, np.sqrt(max(squares / len(paths) - mean**2, 0))


@inlined
def _lengths(paths: Floats, at: int) -> tuple[float, float]:
    """Of the whole path, and of its longest move."""
    total = longest = 0.0
    for frame in range(1, len(paths)):
        dx = paths[frame, at, 0] - paths[frame - 1, at, 0]
        dy = paths[frame, at, 1] - paths[frame - 1, at, 1]
        move = np.sqrt(dx * dx + dy * dy)
        total, longest = total + move, max(longest, move)
    return total, longest
