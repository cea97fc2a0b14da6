"""HOG, HOF and MBH of patches in one frame at one scale."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.compiled import compiled, inlined
from features.contract import Floats, Image

# Not imported from `layout`: the cache of compiled code would not notice a change there.
_CELL_PX = 16  # a patch has 2×2
_HOG, _HOF, _STILL, _MBHX, _MBHY, _BINS = 0, 8, 16, 17, 25, 33
_STILL_PX = 0.4
_SMOOTHING = 0.05
_LANES = 32  # blocks that are counted side by side, so that the arithmetic vectorises
f32, u64 = np.float32, np.uint64  # unsigned indices need no test for wrapping


class Histograms:
    """Pixels vote in blocks, and a block is counted only when a patch first covers it."""

    def __init__(self, grey: Image, flow: Floats, pace: float, block_px: int) -> None:
        """`flow` may be coarser than `grey`, and spans `pace` steps of a trajectory."""
        self._source = grey, flow, pace, block_px
        grid = grey.shape[0] // block_px, grey.shape[1] // block_px
        self._blocks, self._counted = np.empty((*grid, _BINS), f32), np.zeros(grid, np.bool_)

    def add_to(self, totals: Floats, points: Floats, weights: Floats) -> None:
        """Add each point's RootSIFT histograms to `totals` (points, time cells, 4 cells, bins)."""
        _describe(*self._source, self._blocks, self._counted, points, weights, totals)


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
    waiting, count = np.empty((_LANES, 2), np.int64), 0
    cells = np.empty((4, _BINS), f32)
    for at in range(len(points)):
        top, left = _corner(points, at, block_px, counted)
        for row in range(top, top + 2 * side):
            for column in range(left, left + 2 * side):
                if not counted[u64(row), u64(column)]:
                    counted[row, column], waiting[count, 0], waiting[count, 1] = True, row, column
                    count = (count + 1) % _LANES
                    if not count:
                        _count(grey, flow, pace, block_px, waiting, blocks)
    if count:
        _count(grey, flow, pace, block_px, waiting[:count], blocks)

    for at in range(len(points)):
        top, left = _corner(points, at, block_px, counted)
        cells[:] = _SMOOTHING
        for cell in range(4):
            first_row, first_column = top + cell % 2 * side, left + cell // 2 * side
            for row in range(first_row, first_row + side):
                for column in range(first_column, first_column + side):
                    for slot in range(blocks.shape[2]):
                        cells[cell, slot] += blocks[u64(row), u64(column), slot]
        _normalise(cells, _HOG, _HOF)
        _normalise(cells, _HOF, _MBHX)
        _normalise(cells, _MBHX, _MBHY)
        _normalise(cells, _MBHY, _BINS)
        for time_cell in range(len(weights)):
            weight = weights[time_cell]
            if weight > 0:
                for cell in range(4):
                    for slot in range(totals.shape[3]):
                        totals[at, time_cell, cell, slot] += weight * np.sqrt(cells[cell, slot])


@inlined
def _corner(points: Floats, at: int, block_px: int, grid: Any) -> tuple[int, int]:
    """The first row and column of blocks in a point's patch, which stays inside the image."""
    side = _CELL_PX // block_px
    top = min(max(round(points[at, 1] / block_px) - side, 0), grid.shape[0] - 2 * side)
    left = min(max(round(points[at, 0] / block_px) - side, 0), grid.shape[1] - 2 * side)
    return top, left


@inlined
def _normalise(cells: Floats, first: int, last: int) -> None:
    total = f32(0)
    for slot in range(first, last):
        total += cells[0, slot] + cells[1, slot] + cells[2, slot] + cells[3, slot]
    for cell in range(4):
        for slot in range(first, last):
            cells[cell, slot] *= f32(1) / total


@compiled
def _count(
    grey: Image, flow: Floats, pace: float, block_px: int, which: Any, blocks: Floats
) -> None:
    """Fill in the blocks whose rows and columns are in `which`."""
    bins = np.zeros((_BINS, _LANES), f32)
    xs, ys = np.zeros(_LANES, f32), np.zeros(_LANES, f32)
    starts = np.empty(len(which), u64)

    pixels, width = grey.ravel(), grey.shape[1]
    _find_starts(which, block_px, block_px, grey.shape, grey.shape, starts)
    for y in range(block_px):
        for x in range(block_px):
            _gradients(pixels, width, starts, y * width + x, xs, ys)
            _vote(xs, ys, f32(1), bins, _HOG)

    moves, width, plane = flow.ravel(), flow.shape[2], flow[0].size
    growth = grey.shape[1] / width
    side = max(round(block_px / growth), 1)
    area = f32((block_px / side) ** 2)  # that each pixel of flow stands for
    _find_starts(which, block_px, side, grey.shape, flow.shape[1:], starts)
    for y in range(side):
        for x in range(side):
            offset = y * width + x
            _gradients(moves, width, starts, offset, xs, ys)
            _vote(xs, ys, f32(area / pace), bins, _MBHX)
            _gradients(moves, width, starts, plane + offset, xs, ys)
            _vote(xs, ys, f32(area / pace), bins, _MBHY)
            for lane in range(len(starts)):
                xs[lane] = moves[starts[lane] + u64(offset)]
                ys[lane] = moves[starts[lane] + u64(plane + offset)]
            for lane in range(_LANES):
                is_moving = f32(xs[lane] ** 2 + ys[lane] ** 2 > f32(_STILL_PX * pace / growth) ** 2)
                xs[lane], ys[lane] = is_moving * xs[lane], is_moving * ys[lane]
                bins[_STILL, lane] += area - is_moving * area
            _vote(xs, ys, f32(area * growth / pace), bins, _HOF)

    for lane in range(len(which)):
        for slot in range(_BINS):
            blocks[u64(which[lane, 0]), u64(which[lane, 1]), slot] = bins[slot, lane]


@inlined
def _find_starts(
    which: Any, block_px: int, side: int, grey_shape: Any, shape: Any, starts: Any
) -> None:
    """Each block's first pixel in a plane of `shape`, kept off the edge, which has no gradient."""
    down, across = block_px * shape[0] / grey_shape[0], block_px * shape[1] / grey_shape[1]
    for lane in range(len(which)):
        top = min(max(int(which[lane, 0] * down + 0.5), 1), shape[0] - 1 - side)
        left = min(max(int(which[lane, 1] * across + 0.5), 1), shape[1] - 1 - side)
        starts[lane] = top * shape[1] + left


@inlined
def _gradients(pixels: Any, width: int, starts: Any, offset: int, xs: Floats, ys: Floats) -> None:
    for lane in range(len(starts)):
        at = starts[lane] + u64(offset)
        xs[lane] = f32(pixels[at + u64(1)]) - f32(pixels[at - u64(1)])
        ys[lane] = f32(pixels[at + u64(width)]) - f32(pixels[at - u64(width)])


@inlined
def _vote(xs: Floats, ys: Floats, weight: np.float32, bins: Floats, first: int) -> None:
    """Share each vector's length between the two nearest of eight directions."""
    for lane in range(_LANES):
        x, y = xs[lane], ys[lane]
        tangent = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + f32(1e-20))
        # The angle from the nearer axis in eighths of a turn, good to a tenth of a degree.
        angle = tangent + tangent * (f32(1) - tangent) * (f32(0.3116) + f32(0.0844) * tangent)
        length = weight * np.sqrt(x * x + y * y)
        diagonal = length * angle
        upright = length - diagonal if abs(y) > abs(x) else f32(0)
        level = length - diagonal - upright
        right, down = f32(1) if x > 0 else f32(0), f32(1) if y > 0 else f32(0)
        left, up = f32(1) - right, f32(1) - down
        bins[first, lane] += level * right
        bins[first + 1, lane] += diagonal * right * down
        bins[first + 2, lane] += upright * down
        bins[first + 3, lane] += diagonal * left * down
        bins[first + 4, lane] += level * left
        bins[first + 5, lane] += diagonal * left * up
        bins[first + 6, lane] += upright * up
        bins[first + 7, lane] += diagonal * right * up
