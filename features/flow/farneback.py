"""Farnebäck's flow at one scale (Two-frame motion estimation based on polynomial expansion, 2003).

Unlike OpenCV's, it keeps each quantity in a plane of its own, so that the loops vectorise, and it
lets a frame's polynomials serve both pairs that the frame is in.
"""

from functools import cache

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
f32 = np.float32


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
def _filter_down(plane: Floats, y: int, kernel: Floats, padded: Floats) -> None:
    height, width = plane.shape
    for x in range(width):
        total = f32(0)
        for tap in range(_TAPS):
            total += kernel[tap] * plane[min(max(y + tap - _REACH, 0), height - 1), x]
        padded[x + _REACH] = total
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
    padded = np.empty(width + 2 * _REACH, f32)
    for y in range(height):
        _filter_down(grey, y, mean, padded)
        _filter_across(padded, slope, terms[y, 0])
        _filter_across(padded, curvature, terms[y, 2])
        _filter_down(grey, y, slope, padded)
        _filter_across(padded, mean, terms[y, 1])
        _filter_across(padded, slope, terms[y, 4])
        _filter_down(grey, y, curvature, padded)
        _filter_across(padded, mean, terms[y, 3])
    return terms


@compiled
def _improve(before: Floats, after: Floats, guess: Floats, window: Floats) -> Floats:
    _, height, width = guess.shape
    moved = np.empty((5, width), f32)
    equations = np.empty((5, height, width), f32)
    weights = np.empty(width, f32)
    for x in range(width):
        weights[x] = _EDGE_WEIGHTS[min(x, width - 1 - x, _REACH)]
    for y in range(height):
        _look_up(before, after, guess, y, moved)
        _normal_equations(before[y], moved, guess, y, weights, equations)

    flow = np.empty_like(guess)
    padded, sums = np.empty(width + 2 * _REACH, f32), np.empty((5, width), f32)
    for y in range(height):
        for term in range(5):
            _filter_down(equations[term], y, window, padded)
            _filter_across(padded, window, sums[term])
        for x in range(width):
            xx, xy, yy, bx, by = sums[0, x], sums[1, x], sums[2, x], sums[3, x], sums[4, x]
            inverse = f32(1) / (abs(xx * yy - xy * xy) + f32(1e-3))
            flow[0, y, x] = (yy * bx - xy * by) * inverse
            flow[1, y, x] = (xx * by - xy * bx) * inverse
    return flow


@inlined
def _look_up(before: Floats, after: Floats, guess: Floats, y: int, moved: Floats) -> None:
    """The later frame's polynomials where row `y` has gone. Outside it, the guess stands."""
    height, _, width = after.shape
    flat = after.ravel()
    right, below = np.uint64(1), np.uint64(5 * width)  # unsigned indices need no wrapping
    for x in range(width):
        to_x, to_y = f32(x) + guess[0, y, x], f32(y) + guess[1, y, x]
        if 0 <= to_x < f32(width - 1) and 0 <= to_y < f32(height - 1):
            left, top = np.int32(to_x), np.int32(to_y)
            across, down = to_x - f32(left), to_y - f32(top)
            both = across * down
            for term in range(5):
                at = np.uint64((top * 5 + term) * width + left)
                moved[term, x] = (
                    flat[at] * (f32(1) - across - down + both)
                    + flat[at + right] * (across - both)
                    + flat[at + below] * (down - both)
                    + flat[at + below + right] * both
                )
        else:
            for term in range(5):
                moved[term, x] = before[y, term, x]


@inlined
def _normal_equations(
    before: Floats, moved: Floats, guess: Floats, y: int, weights: Floats, equations: Floats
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
        equations[0, y, x] = xx * xx + xy * xy
        equations[1, y, x] = xy * (xx + yy)
        equations[2, y, x] = xy * xy + yy * yy
        equations[3, y, x] = xx * bx + xy * by
        equations[4, y, x] = xy * bx + yy * by


@compiled
def _as_steps(flow: Floats) -> NDArray[np.int16]:
    values = flow.ravel()
    steps = np.empty(flow.size, np.int16)
    for at in range(flow.size):
        steps[at] = np.int32(min(max(np.rint(values[at] * f32(_STEPS_PER_PX)), -32767), 32767))
    return steps.reshape(flow.shape)
