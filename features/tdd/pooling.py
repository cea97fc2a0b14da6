"""Sums one layer's feature maps along trajectories."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats
from features.trajectories.layout import MAX_DURATION_S, STEPS

_TINY = 1e-12


class Pool:
    """Spatiotemporal normalisation needs the window's maxima, so sums wait until it closes."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Floats, Floats]] = deque()  # time, map, channel maxima
        self._maxima: Any = 0
        self._sums: list[tuple[Floats, Floats]] = []

    def add(self, time_s: float, feature_map: Floats) -> None:
        """The map is (height, width, channels)."""
        self._recent.append((time_s, feature_map, feature_map.max(axis=(0, 1))))
        self._maxima = np.maximum(self._maxima, self._recent[-1][2])
        while len(self._recent) > STEPS + 1 and self._recent[1][0] < time_s - MAX_DURATION_S:
            self._recent.popleft()

    def pool(self, times_s: Floats, xs: Floats, ys: Floats) -> None:
        """Each is (trajectories, points); places are shares of the picture's width and height."""
        held_s, maps, maxima = zip(*self._recent, strict=True)
        frames = np.rint(np.interp(times_s, held_s, range(len(maps)))).astype(int)
        height, width, channels = maps[0].shape
        rows = (ys * height).astype(int).clip(0, height - 1)
        columns = (xs * width).astype(int).clip(0, width - 1)
        values = np.empty((*frames.shape, channels), np.float32)
        for frame in np.unique(frames):
            there = frames == frame
            values[there] = maps[frame][rows[there], columns[there]]
            self._maxima = np.maximum(self._maxima, maxima[frame])  # it may precede the window
        by_channel = values / (values.max(axis=2, keepdims=True) + _TINY)
        self._sums.append((values.sum(axis=1), by_channel.sum(axis=1)))

    def close(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The window's trajectories under spatiotemporal and under channel normalisation."""
        sums, maxima, self._sums, self._maxima = self._sums, self._maxima, [], 0
        if not sums:
            return np.empty(0), np.empty(0)
        raw, by_channel = map(np.concatenate, zip(*sums, strict=True))
        return raw / (maxima + _TINY), by_channel
