"""Follows points at one scale."""

from collections import deque

import numpy as np

from features.contract import Floats, Image
from features.trajectories import points
from features.trajectories.histograms import Histograms
from features.trajectories.layout import HISTOGRAM_BINS, TIME_CELLS
from features.trajectories.options import TrajectoryOptions


class Scale:
    """Every frame starts a cohort of points, which end together. The oldest comes first."""

    def __init__(self, factor: float, shape: tuple[int, ...], options: TrajectoryOptions) -> None:
        self.factor = factor
        self.shape = shape[0], shape[1]
        self._options = options
        self._cohorts: deque[list[Floats]] = deque()  # their points in each frame so far
        self._histograms: deque[Histograms] = deque()  # of each frame since the oldest began
        self._taken = np.zeros([side // options.spacing_px + 1 for side in shape], np.bool_)

    def start_cohort(self, strengths: Floats) -> None:
        self._cohorts.append([points.sample(strengths, self._taken, self._options.spacing_px)])

    def advance(
        self, before: Image, flow: Floats, steadied: Floats, pace: float, ending: int
    ) -> None:
        """Move every point. The `ending` oldest cohorts leave their cells free for new ones."""
        self._histograms.append(Histograms(before, steadied, pace, self._options.block_px))
        spacing_px = self._options.spacing_px
        for number, cohort in enumerate(self._cohorts):
            if number in (0, ending):
                self._taken[:] = False
            cohort.append(
                points.advance(cohort[-1], flow, steadied, self.shape, self._taken, spacing_px)
            )
        if ending == len(self._cohorts):
            self._taken[:] = False

    def oldest_paths(self, paces: Floats) -> Floats:
        """Those that survive pruning, as (frames, points, 4): see `points.advance`."""
        paths = np.array(self._cohorts[0])
        return paths[:, points.worth_keeping(paths, self.factor, paces)]

    def describe(self, paths: Floats, weights: Floats) -> Floats:
        """(points, time cells, 4 cells, bins), given each frame's weight in each time cell."""
        totals = np.zeros((paths.shape[1], TIME_CELLS, 4, sum(HISTOGRAM_BINS.values())), np.float32)
        if len(totals):
            frames = zip(self._histograms, np.ascontiguousarray(paths[:-1]), weights, strict=True)
            for histograms, places, weight in frames:
                histograms.add_to(totals, places, weight)
        return totals

    def drop_oldest(self) -> None:
        self._cohorts.popleft()
        self._histograms.popleft()
