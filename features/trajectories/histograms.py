"""HOG, HOF and MBH of patches in one frame at one scale."""

import numpy as np
from numpy.typing import NDArray

from features.compiled import compiled, inlined
from features.contract import Floats, Image

# Not imported from `layout`: the cache of compiled code would not notice a change there.
_CELL_PX = 16  # a patch has 2×2
_HOG, _HOF, _STILL, _MBHX, _MBHY, _BINS = 0, 8, 16, 17, 25, 33
_STILL_PX = 0.4
_SMOOTHING = 0.05
f32 = np.float32


class Histograms:
    """Pixels vote in blocks, and a block is counted only when a patch first covers it."""

    def __init__(self, grey: Image, flow: Floats, pace: float, block_px: int) -> None:
        """`flow` may be coarser than `grey`, and spans `pace` steps of a trajectory."""
        self._source = grey, flow, pace, block_px
        self._blocks: tuple[Floats, NDArray[np.bool_]] | None = None

    def add_to(self, totals: Floats, points: Floats, weights: Floats) -> None:
        """Add each point's RootSIFT histograms to `totals` (points, time cells, 4 cells, bins)."""
        if self._blocks is None:
            grey, _, _, block_px = self._source
            grid = grey.shape[0] // block_px, grey.shape[1] // block_px
            self._blocks = np.empty((*grid, _BINS), f32), np.zeros(grid, np.bool_)
        _describe(*self._source, *self._blocks, points, weights, totals)


@compiled
def _describe(
    grey: Image,
    flow: Floats,
    pace: float,
    block_px: int,
    blocks: Floats,
    counted: NDArray[np.bool_],
    points: Floats,
    weights: Floats,
    totals: Floats,
) -> None:
    side = _CELL_PX // block_px
    cells = np.empty((4, _BINS), f32)
    for at in range(len(points)):
        left = min(max(round(points[at, 0] / block_px) - side, 0), counted.shape[1] - 2 * side)
        top = min(max(round(points[at, 1] / block_px) - side, 0), counted.shape[0] - 2 * side)
        for row in range(top, top + 2 * side):
            for column in range(left, left + 2 * side):
                if not counted[row, column]:
                    counted[row, column] = True
                    _count(grey, flow, pace, block_px, row, column, blocks[row, column])
        cells[:] = _SMOOTHING
        for cell in range(4):
            first_row, first_column = top + cell % 2 * side, left + cell // 2 * side
            for row in range(first_row, first_row + side):
                for column in range(first_column, first_column + side):
                    for slot in range(blocks.shape[2]):
                        cells[cell, slot] += blocks[row, column, slot]
        for first, last in ((_HOG, _HOF), (_HOF, _MBHX), (_MBHX, _MBHY), (_MBHY, _BINS)):
            _normalise(cells, first, last)
        for time_cell in range(len(weights)):
            if weights[time_cell]:
                for cell in range(4):
                    for slot in range(_BINS):
                        root = np.sqrt(cells[cell, slot])
                        totals[at, time_cell, cell, slot] += weights[time_cell] * root


@inlined
def _normalise(cells: Floats, first: int, last: int) -> None:
    total = f32(0)
    for cell in range(4):
        for slot in range(first, last):
            total += cells[cell, slot]
    for cell in range(4):
        for slot in range(first, last):
            cells[cell, slot] *= f32(1) / total


@inlined
def _count(
    grey: Image, flow: Floats, pace: float, block_px: int, row: int, column: int, bins: Floats
) -> None:
    bins[:] = 0
    for y in range(row * block_px, (row + 1) * block_px):
        for x in range(column * block_px, (column + 1) * block_px):
            dx, dy = _gradient(grey, y, x)
            _vote(bins, _HOG, dx, dy, f32(1))

    growth = grey.shape[1] / flow.shape[2]
    top, bottom = _covered(row, block_px, grey.shape[0], flow.shape[1])
    left, right = _covered(column, block_px, grey.shape[1], flow.shape[2])
    area = f32(block_px**2 / ((bottom - top) * (right - left)))  # that each flow pixel stands for
    to_step_px, per_step = f32(growth / pace), f32(area / pace)
    for y in range(top, bottom):
        for x in range(left, right):
            u, v = flow[0, y, x] * to_step_px, flow[1, y, x] * to_step_px
            if u * u + v * v <= f32(_STILL_PX**2):
                bins[_STILL] += area
            else:
                _vote(bins, _HOF, u, v, area)
            dx, dy = _gradient(flow[0], y, x)
            _vote(bins, _MBHX, dx, dy, per_step)
            dx, dy = _gradient(flow[1], y, x)
            _vote(bins, _MBHY, dx, dy, per_step)


@inlined
def _covered(block: int, block_px: int, side_px: int, flow_side_px: int) -> tuple[int, int]:
    shrink = block_px * flow_side_px / side_px
    first = min(int(block * shrink + 0.5), flow_side_px - 1)
    return first, max(int((block + 1) * shrink + 0.5), first + 1)


@inlined
def _gradient(plane: Floats | Image, y: int, x: int) -> tuple[f32, f32]:
    height, width = plane.shape
    dx = f32(plane[y, x + 1]) - f32(plane[y, x - 1]) if 0 < x < width - 1 else f32(0)
    dy = f32(plane[y + 1, x]) - f32(plane[y - 1, x]) if 0 < y < height - 1 else f32(0)
    return dx, dy


@inlined
def _vote(bins: Floats, first: int, x: f32, y: f32, weight: f32) -> None:
    """Share a vector's length between the two nearest of eight directions."""
    across, up = abs(x), abs(y)
    tangent = min(across, up) / (max(across, up) + f32(1e-20))
    # The arctangent in eighths of a turn, good to a tenth of a degree.
    angle = tangent + tangent * (f32(1) - tangent) * (f32(0.3116) + f32(0.0844) * tangent)
    angle = f32(2) - angle if up > across else angle
    angle = f32(4) - angle if x < 0 else angle
    angle = f32(8) - angle if y < 0 else angle
    lower, length = int(angle), weight * np.sqrt(x * x + y * y)
    upper_share = length * (angle - f32(lower))
    bins[first + (lower & 7)] += length - upper_share
    bins[first + (lower + 1 & 7)] += upper_share
