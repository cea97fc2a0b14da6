"""Farnebäck's flow at one scale (Two-frame motion estimation based on polynomial expansion, 2003).

Unlike OpenCV's, it keeps each quantity in a plane of its own, so that the loops vectorise, and it
lets a frame's polynomials serve both pairs that the frame is in.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from features.compiled import compiled, inlined
from features.contract import Floats, Image

_REACH = 5
_TAPS = 2 * _REACH + 1
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_POLYNOMIAL_SIGMA = 1.5
_EDGE_WEIGHTS = np.array([0.14, 0.14, 0.45, 0.45, 0.45, 1], np.float32)  # by distance from it
_STEPS_PER_PX = 256  # the median filter is three times faster on 16-bit integers
f32, u64 = np.float32, np.uint64  # unsigned indices need no test for wrapping


def polynomials(grey: Image) -> Floats:
    """The coefficients of x, y, x², y² and xy in the quadratic that best fits around each pixel."""
    return _expand(grey.astype(f32), *_fitting_kernels())


def refine(before: Floats, after: Floats, guess: Floats, window_px: int, iterations: int) -> Floats:
    """The flow between two frames' polynomials, after a 5×5 median filter."""
    flow, window = guess, _gaussian(0.3 * (window_px // 2))
    for _ in range(iterations):
        flow = _improve(before, after, flow, window)
    planes = _as_steps(flow)
    return np.multiply([cv2.medianBlur(plane, 5) for plane in planes], f32(1 / _STEPS_PER_PX))


@cache
def _gaussian(sigma: float) -> Floats:
    weights = np.exp(-(_OFFSETS**2) / (2 * sigma**2))
    return np.asarray(weights / weights.sum(), f32)


@cache
def _fitting_kernels() -> tuple[Floats, Floats, Floats]:
    """Under Gaussian weights, least squares is separable: these give mean, slope and curvature."""
    mean = _gaussian(_POLYNOMIAL_SIGMA)
    squares = _OFFSETS**2 - mean @ _OFFSETS**2
    slope, curvature = (mean * basis / (mean @ basis**2) for basis in (_OFFSETS, squares))
    return mean, slope.astype(f32), curvature.astype(f32)


@inlined
def _filter_down(rows: Floats, y: int, height: int, kernel: Floats, row: Floats) -> None:
    """`rows` may be a ring, which holds only those near `y`."""
    for x in range(len(row)):
        total = f32(0)
        for tap in range(_TAPS):
            total += kernel[tap] * rows[min(max(y + tap - _REACH, 0), height - 1) % len(rows), x]
        row[x] = total


@inlined
def _repeat_ends(padded: Floats, width: int) -> None:
    for x in range(_REACH):
        padded[x], padded[width + _REACH + x] = padded[_REACH], padded[width + _REACH - 1]


@inlined
def _filter_across(padded: Floats, kernel: Floats, row: Floats) -> None:
    for x in range(len(row)):
        total = f32(0)
        for tap in range(_TAPS):
            total += kernel[tap] * padded[x + tap]
        row[x] = total


@compiled
def _expand(grey: Floats, mean: Floats, slope: Floats, curvature: Floats) -> Floats:
    height, width = grey.shape
    terms = np.empty((height, 5, width), f32)
    padded = np.empty((3, width + 2 * _REACH), f32)
    for y in range(height):
        for number, kernel in enumerate((mean, slope, curvature)):
            _filter_down(grey, y, height, kernel, padded[number, _REACH : _REACH + width])
            _repeat_ends(padded[number], width)
        _filter_across(padded[0], slope, terms[y, 0])
        _filter_across(padded[1], mean, terms[y, 1])
        _filter_across(padded[0], curvature, terms[y, 2])
        _filter_across(padded[2], mean, terms[y, 3])
        _filter_across(padded[1], slope, terms[y, 4])
    return terms


@compiled
def _improve(before: Floats, after: Floats, guess: Floats, window: Floats) -> Floats:
    """A row at a time, so that the work stays in the cache. The filters take all five terms."""
    _, height, width = guess.shape
    span = (width + 2 * _REACH + 15) // 16 * 16  # whole vectors
    moved, far = np.empty((5, width), f32), np.empty(width, np.uint32)
    padded, sums = np.zeros((6, span), f32), np.empty((5, span), f32)  # and a row to overrun
    recent = np.empty((_TAPS, 5 * span), f32)  # rows that have been filtered across, in a ring
    weights, flow = np.empty(width, f32), np.empty_like(guess)
    for x in range(width):
        weights[x] = _EDGE_WEIGHTS[min(x, width - 1 - x, _REACH)]
    for y in range(height + _REACH):
        if y < height:
            _look_nearby(after, guess, y, moved)
            _look_afar(before[y], after, guess, y, _far_columns(guess, y, far), moved)
            _normal_equations(before[y], moved, guess, y, weights, padded)
            for term in range(5):
                _repeat_ends(padded[term], width)
            _filter_across(padded.ravel(), window, recent[y % _TAPS])
        if y >= _REACH:
            _filter_down(recent, y - _REACH, height, window, sums.ravel())
            _solve(sums, flow[0, y - _REACH], flow[1, y - _REACH])
    return flow


@inlined
def _look_nearby(after: Floats, guess: Floats, y: int, moved: Floats) -> None:
    """The later frame's polynomials where row `y` has gone, if that is under a pixel away.

    Most pixels hardly move. Weighing all nine neighbours vectorises, and picking four does not.
    """
    height, _, width = after.shape
    us, vs = guess[0, y, 1:-1], guess[1, y, 1:-1]
    for term in range(5):
        rows = after[max(y - 1, 0), term], after[y, term], after[min(y + 1, height - 1), term]
        for x in range(width - 2):
            above, level = _blend_at(rows[0], x, us[x]), _blend_at(rows[1], x, us[x])
            moved[term, x + 1] = _blend(above, level, _blend_at(rows[2], x, us[x]), vs[x])


@inlined
def _blend(before: Any, middle: Any, after: Any, shift: Any) -> Any:
    return middle + abs(shift) * ((after if shift > 0 else before) - middle)


@inlined
def _blend_at(row: Floats, x: int, shift: Any) -> Any:
    return _blend(row[x], row[x + 1], row[x + 2], shift)


@inlined
def _far_columns(guess: Floats, y: int, columns: Any) -> Any:
    """Those of the pixels that move further, or lie on an edge."""
    _, height, width = guess.shape
    least = f32(1) if 0 < y < height - 1 else f32(0)
    for x in range(width):
        columns[x] = max(abs(guess[0, y, x]), abs(guess[1, y, x])) >= least
    columns[0] = columns[width - 1] = 1
    count = u64(0)
    for x in range(width):  # without a branch, which could not be foreseen
        is_far = u64(columns[x])
        columns[count] = x
        count += is_far
    return columns[:count]


@inlined
def _look_afar(
    before: Floats, after: Floats, guess: Floats, y: int, columns: Any, moved: Floats
) -> None:
    """Bilinear, for these columns. Outside the frame, the guess stands."""
    height, _, width = after.shape
    flat, right, below = after.ravel(), u64(1), u64(5 * width)
    for number in range(len(columns)):
        x = columns[number]
        to_x, to_y = f32(x) + guess[0, y, x], f32(y) + guess[1, y, x]
        if 0 <= to_x < f32(width - 1) and 0 <= to_y < f32(height - 1):
            left, top = np.int32(to_x), np.int32(to_y)
            across, down = to_x - f32(left), to_y - f32(top)
            both = across * down
            for term in range(5):
                at = u64((top * 5 + term) * width + left)
                moved[term, x] = (
                    flat[at] * (f32(1) - across - down + both)
                    + flat[at + right] * (across - both)
                    + flat[at + below] * (down - both)
                    + flat[at + below + right] * both
                )
        else:
            for term in range(5):
                moved[term, x] = before[term, x]


@inlined
def _normal_equations(
    before: Floats, moved: Floats, guess: Floats, y: int, weights: Floats, padded: Floats
) -> None:
    """AᵀA and Aᵀb of the paper's constraint A·flow = b, for row `y`."""
    _, height, width = guess.shape
    row_weight = f32(0.5) * _EDGE_WEIGHTS[min(y, height - 1 - y, _REACH)]
    for x in range(width):
        weight, u, v = row_weight * weights[x], guess[0, y, x], guess[1, y, x]
        xx = (before[2, x] + moved[2, x]) * weight
        yy = (before[3, x] + moved[3, x]) * weight
        xy = (before[4, x] + moved[4, x]) * weight * f32(0.5)
        bx = (before[0, x] - moved[0, x]) * weight + xx * u + xy * v
        by = (before[1, x] - moved[1, x]) * weight + xy * u + yy * v
        padded[0, x + _REACH] = xx * xx + xy * xy
        padded[1, x + _REACH] = xy * (xx + yy)
        padded[2, x + _REACH] = xy * xy + yy * yy
        padded[3, x + _REACH] = xx * bx + xy * by
        padded[4, x + _REACH] = xy * bx + yy * by


@inlined
def _solve(sums: Floats, us: Floats, vs: Floats) -> None:
    for x in range(len(us)):
        xx, xy, yy, bx, by = sums[0, x], sums[1, x], sums[2, x], sums[3, x], sums[4, x]
        inverse = f32(1) / (abs(xx * yy - xy * xy) + f32(1e-3))
        us[x], vs[x] = (yy * bx - xy * by) * inverse, (xx * by - xy * bx) * inverse


@compiled
def _as_steps(flow: Floats) -> NDArray[np.int16]:
    values = flow.ravel()
    steps = np.empty(flow.size, np.int16)
    for at in range(flow.size):
        steps[at] = np.int32(min(max(np.rint(values[at] * f32(_STEPS_PER_PX)), -32767), 32767))
    return steps.reshape(flow.shape)
