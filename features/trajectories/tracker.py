"""Turns a run of frames into trajectories, at every scale."""

from collections import deque
from typing import NamedTuple

import numpy as np

from features.contract import Floats, Frame, Row
from features.flow.pyramid import SCALE_STEP, Pyramid
from features.thinning import Thinning
from features.trajectories import camera
from features.trajectories.layout import STEPS
from features.trajectories.options import TrajectoryOptions
from features.trajectories.people import Boxes
from features.trajectories.points import cornerness
from features.trajectories.rows import as_rows
from features.trajectories.scale import Scale


class _Moment(NamedTuple):
    time_s: float
    clock: float  # in steps of a trajectory
    boxes: Boxes


class Tracker:
    """Starts at one frame, and follows those that come after it without a break."""

    def __init__(self, options: TrajectoryOptions, frame: Frame, boxes: Boxes) -> None:
        self._options = options
        self._thinning = Thinning(options.max_rows_per_s, frame.time_s)
        self._moments = deque([_Moment(frame.time_s, 0.0, boxes)])  # since the oldest cohort began
        pyramid = Pyramid.of(frame)
        self._finest = pyramid.level_near(options.flow_shrink)
        self._scales = [
            Scale(SCALE_STEP**level, grey, frame.picture_size_px, options)
            for level, grey in enumerate(pyramid.greys[: options.scales])
        ]
        self._sample(pyramid)

    def reaches(self, frame: Frame) -> bool:
        """Whether a trajectory could last from the last frame to this one."""
        return self._pace(frame) < 1.5 * STEPS

    def step(self, frame: Frame, boxes: Boxes) -> list[Row]:
        """The trajectories that end in this frame, which is the one nearest to their end."""
        pace = self._pace(frame)
        clock = self._moments[-1].clock + pace
        ending = sum(clock - moment.clock >= STEPS - pace / 2 - 1e-3 for moment in self._moments)
        self._advance(frame, pace, ending)
        self._moments.append(_Moment(frame.time_s, clock, boxes))
        self._sample(Pyramid.of(frame))
        return [row for _ in range(ending) for row in self._end_oldest(frame)]

    def _pace(self, frame: Frame) -> float:
        """The steps since the last frame."""
        duration_s = self._options.duration_s
        return STEPS * (frame.time_s - self._moments[-1].time_s) / duration_s if duration_s else 1.0

    def _sample(self, pyramid: Pyramid) -> None:
        self._strengths = cornerness(pyramid.greys[self._finest])  # the camera's corners too
        for level, (scale, grey) in enumerate(zip(self._scales, pyramid.greys, strict=False)):
            scale.start_cohort(self._strengths if level == self._finest else cornerness(grey))

    def _advance(self, frame: Frame, pace: float, ending: int) -> None:
        assert frame.previous
        before, after = Pyramid.of(frame.previous), Pyramid.of(frame)
        levels = [max(level, self._finest) for level in range(len(self._scales))]
        flows = {level: after.flow_from(before, level, self._options) for level in levels}
        steadied = self._without_camera(flows, before, frame)
        for scale, grey, level in zip(self._scales, after.greys, levels, strict=False):
            scale.advance(grey, flows[level], steadied[level], pace, ending)

    def _without_camera(
        self, flows: dict[int, Floats], before: Pyramid, frame: Frame
    ) -> dict[int, Floats]:
        if self._options.camera == "fixed":
            return flows
        finest, grey = flows[self._finest], before.greys[0]
        x, y = frame.scale_from(before.greys[self._finest])
        boxes = self._moments[-1].boxes.values()
        people = [(left / x, top / y, right / x, bottom / y) for left, top, right, bottom in boxes]
        one_px = SCALE_STEP**-self._finest
        motion = camera.estimate(self._strengths, finest, people, self._options.corners, one_px)
        if motion is None:
            return flows
        if self._options.camera == "subtract":
            return {
                level: camera.subtract(flow, camera.rescaled(motion, finest.shape, flow.shape))
                for level, flow in flows.items()
            }
        motion = camera.rescaled(motion, finest.shape, grey.shape)
        warped = Pyramid(camera.warp_back(Pyramid.of(frame).greys[0], grey, motion))
        return {level: warped.flow_from(before, level, self._options) for level in flows}

    def _end_oldest(self, frame: Frame) -> list[Row]:
        times_s, clock_times, boxes = zip(*self._moments, strict=True)
        clocks = np.array(clock_times)
        every = [scale.oldest_paths(clocks) for scale in self._scales]
        chosen = self._thinning.choose([paths.shape[1] for paths in every], frame.time_s)
        found = [
            (scale, paths.take(members, axis=1))
            for scale, paths, members in zip(self._scales, every, chosen, strict=True)
            if members
        ]
        rows = as_rows(found, clocks, boxes, frame.row(start_s=times_s[0])) if found else []
        self._moments.popleft()
        for scale in self._scales:
            scale.drop_oldest()
        return rows
