"""Follows points at one scale."""

from collections import deque
from itertools import pairwise

import numpy as np

from features.contract import Floats, Image
from features.trajectories import points
from features.trajectories.histograms import Histograms
from features.trajectories.options import TrajectoryOptions
from features.trajectories.paths import MIN_OWN_STEP_PX, confirm, survivors


class Scale:
    """Every frame starts a cohort of points, which end together. The oldest comes first."""

    def __init__(
        self,
        factor: float,
        grey: Image,
        picture_size_px: tuple[int, int],
        options: TrajectoryOptions,
    ) -> None:
        self.factor = factor
        height, width = grey.shape
        self._options = options
        growth = [picture_size_px[0] / width, picture_size_px[1] / height]
        self._growth = np.array(2 * growth, np.float32)
        self._half_pixel = np.array([*growth, 0, 0], np.float32) / 2
        self._cohorts: deque[list[Floats]] = deque()  # their points in each frame so far
        self._histograms: deque[Histograms] = deque()  # of each frame since the oldest began
        self._greys = deque([grey])  # likewise
        self._cells = height // options.spacing_px + 1, width // options.spacing_px + 1
        self._taken = np.zeros(self._cells, np.bool_)

    def start_cohort(self, strengths: Floats) -> None:
        self._cohorts.append([points.sample(strengths, self._taken, self._options.spacing_px)])

    def advance(
        self, grey: Image, flow: Floats, steadied: Floats, pace: float, ending: int
    ) -> None:
        """Move every point. The `ending` oldest cohorts leave their cells free for new ones."""
        self._histograms.append(Histograms(self._greys[-1], steadied, pace, self._options.block_px))
        self._greys.append(grey)
        self._taken, ignored = np.zeros((2, *self._cells), np.bool_)
        motion = flow, steadied, grey.shape[0], grey.shape[1], self._options.spacing_px
        for number, cohort in enumerate(self._cohorts):
            taken = ignored if number < ending else self._taken
            cohort.append(points.advance(cohort[-1], *motion, taken))

    def oldest_paths(self, clocks: Floats) -> Floats:
        """Those that survive pruning."""
        paths = np.array(self._cohorts[0])
        paths = paths.take(survivors(paths, self.factor, clocks), axis=1)
        if not (self._options.confirm_motion and paths.size):
            return paths
        confirmed = np.zeros(paths.shape[1], np.bool_)
        min_steps = (MIN_OWN_STEP_PX * (clocks[1:] - clocks[:-1]) / self.factor).tolist()
        for frame, (before, after) in enumerate(pairwise(self._greys), 1):
            if not confirm(paths, frame, before, after, min_steps[frame - 1], confirmed):
                break
        return paths.compress(confirmed, axis=1)

    def describe(self, paths: Floats, weights: Floats, totals: Floats) -> None:
        """Add up each frame's histograms along `paths`, with its weight in each time cell."""
        for histograms, places, weight in zip(self._histograms, paths[:-1], weights, strict=True):
            histograms.add_to(totals, places, weight)

    def in_picture(self, paths: Floats) -> Floats:
        return paths * self._growth + self._half_pixel

    def drop_oldest(self) -> None:
        self._cohorts.popleft()
        self._histograms.popleft()
        self._greys.popleft()
