"""A frame at every scale, and the flow into it, each worked out once for all who ask."""

import math
from typing import Any

import cv2
import numpy as np

from features.contract import Floats, Frame, Image
from features.flow import FlowOptions, farneback

SCALE_STEP = math.sqrt(2)
MIN_SIDE_PX = 32


class Pyramid:
    """Level 0 is the image in grey, and each further one is √2 times smaller."""

    def __init__(self, grey: Image) -> None:
        self.greys = [grey]
        while min(grey.shape) / (scale := SCALE_STEP ** len(self.greys)) >= MIN_SIDE_PX:
            size = [round(side / scale) for side in reversed(grey.shape)]
            self.greys.append(np.asarray(cv2.resize(self.greys[-1], size)))
        self._polynomials: dict[int, Floats] = {}
        self._flows: dict[tuple[Any, ...], Floats] = {}

    @staticmethod
    def of(frame: Frame) -> "Pyramid":
        if Pyramid not in frame.shared:
            grey: Any = cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY)
            frame.shared[Pyramid] = Pyramid(grey)
        pyramid: Pyramid = frame.shared[Pyramid]
        return pyramid

    def level_near(self, shrink: float) -> int:
        """The level that is closest to being `shrink` times smaller than the image."""
        return min(max(round(math.log(shrink, SCALE_STEP)), 0), len(self.greys) - 1)

    def flow_from(self, before: "Pyramid", level: int, options: FlowOptions) -> Floats:
        """Where each pixel of `before` has gone. Every call must name the same `before`."""
        key = level, options.flow_method, options.window_px, options.iterations
        if key not in self._flows:
            # OpenCV's DIS cannot take small images.
            if options.flow_method == "dis" and min(self.greys[level].shape) >= MIN_SIDE_PX:
                self._flows[key] = _inverse_search(before.greys[level], self.greys[level])
            else:
                self._flows[key] = farneback.refine(
                    before._polynomials_at(level),
                    self._polynomials_at(level),
                    self._guess(before, level, options),
                    options.window_px,
                    options.iterations,
                )
        return self._flows[key]

    def _guess(self, before: "Pyramid", level: int, options: FlowOptions) -> Floats:
        height, width = self.greys[level].shape
        guess = np.zeros((2, height, width), np.float32)
        if level + 1 < len(self.greys):
            coarser = self.flow_from(before, level + 1, options)
            growth = width / coarser.shape[2], height / coarser.shape[1]
            for axis in range(2):
                cv2.resize(coarser[axis] * growth[axis], (width, height), guess[axis])
        return guess

    def _polynomials_at(self, level: int) -> Floats:
        if level not in self._polynomials:
            self._polynomials[level] = farneback.polynomials(self.greys[level])
        return self._polynomials[level]


def flow_into(frame: Frame, shrink: float, options: FlowOptions) -> Floats:
    """From the frame before, at about `shrink` times less than full size. Zero in the first."""
    pyramid = Pyramid.of(frame)
    level = pyramid.level_near(shrink)
    if frame.previous is None:
        return np.zeros((2, *pyramid.greys[level].shape), np.float32)
    return pyramid.flow_from(Pyramid.of(frame.previous), level, options)


def _inverse_search(before: Image, after: Image) -> Floats:
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(0)
    no_guess: Any = None
    return np.ascontiguousarray(search.calc(before, after, no_guess).transpose(2, 0, 1), np.float32)
