"""Turns a run of frames into trajectories, at every scale."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from features.contract import Floats, Frame, Row
from features.flow.pyramid import SCALE_STEP, Pyramid
from features.skeleton import at_times
from features.trajectories import camera, people
from features.trajectories.layout import (
    HISTOGRAM_BINS,
    HISTOGRAM_UNIT,
    PATCH_PX,
    SHAPE_UNIT,
    STEPS,
    TIME_CELLS,
)
from features.trajectories.options import TrajectoryOptions
from features.trajectories.points import cornerness
from features.trajectories.scale import Scale
from features.trajectories.thinning import Thinning


class _Moment(NamedTuple):
    time_s: float
    clock: float  # in steps of a trajectory
    boxes: Floats


class Tracker:
    def __init__(self, options: TrajectoryOptions) -> None:
        self._options = options
        self._thinning: Thinning
        self._moments: deque[_Moment] = deque()  # since the oldest points were sampled
        self._scales: list[Scale] = []
        self._strengths: Floats  # the last frame's cornerness, at the size of the finest flow

    def step(self, frame: Frame, poses: Sequence[Row]) -> list[Row]:
        """The trajectories that end in this frame."""
        pyramid, boxes, rows = Pyramid.of(frame), people.boxes(poses), []
        finest = pyramid.level_near(self._options.flow_shrink)
        if pace := self._pace(frame):
            self._moments.append(_Moment(frame.time_s, self._moments[-1].clock + pace, boxes))
            due = self._moments[-1].clock - STEPS + pace / 2
            ending = sum(moment.clock <= due for moment in self._moments)
            self._advance(frame, finest, pace, ending)
            for _ in range(ending):
                rows += self._end_oldest(frame)
        else:
            self._moments = deque([_Moment(frame.time_s, 0, boxes)])
            self._thinning = Thinning(self._options.max_rows_per_s, frame.time_s)
            self._scales = [
                Scale(SCALE_STEP**level, grey.shape, self._options)
                for level, grey in enumerate(pyramid.greys[: self._options.scales])
                if min(grey.shape) >= PATCH_PX
            ]
        self._strengths = cornerness(pyramid.greys[finest])
        for level, (scale, grey) in enumerate(zip(self._scales, pyramid.greys, strict=False)):
            scale.start_cohort(self._strengths if level == finest else cornerness(grey))
        return rows

    def _pace(self, frame: Frame) -> float:
        """The steps since the last frame, or 0 if no trajectory can run on from it."""
        if not self._moments:
            return 0
        if not self._options.duration_s:
            return 1
        pace = STEPS * (frame.time_s - self._moments[-1].time_s) / self._options.duration_s
        return pace if pace < 1.5 * STEPS else 0

    def _advance(self, frame: Frame, finest: int, pace: float, ending: int) -> None:
        assert frame.previous
        before, after, options = Pyramid.of(frame.previous), Pyramid.of(frame), self._options
        levels = [max(level, finest) for level in range(len(self._scales))]
        flows = {level: after.flow_from(before, level, options) for level in {finest, *levels}}
        steadied = flows
        if options.camera != "fixed":
            shape = flows[finest].shape
            to_flow = np.tile(1 / frame.scale_from(before.greys[finest]), 2)
            boxes = self._moments[-2].boxes[:, :4] * to_flow
            motion = camera.estimate(self._strengths, flows[finest], boxes, SCALE_STEP**-finest)
            if motion is not None and options.camera == "warp":
                motion = camera.rescaled(motion, shape, after.greys[0].shape)
                warped = Pyramid(camera.warp_back(after.greys[0], before.greys[0], motion))
                steadied = {level: warped.flow_from(before, level, options) for level in flows}
            elif motion is not None:
                steadied = {
                    level: camera.subtract(flow, camera.rescaled(motion, shape, flow.shape))
                    for level, flow in flows.items()
                }
        for scale, grey, level in zip(self._scales, before.greys, levels, strict=False):
            scale.advance(grey, flows[level], steadied[level], pace, ending)

    def _end_oldest(self, frame: Frame) -> list[Row]:
        clocks = np.array([moment.clock for moment in self._moments])
        paces = np.diff(clocks)
        found = [scale.oldest_paths(paces) for scale in self._scales]
        chosen = self._thinning.choose([paths.shape[1] for paths in found], frame.time_s)
        kept = [
            (scale, paths[:, members])
            for scale, paths, members in zip(self._scales, found, chosen, strict=True)
            if len(members)
        ]
        rows = self._rows(frame, kept, clocks) if kept else []
        self._moments.popleft()
        for scale in self._scales:
            scale.drop_oldest()
        return rows

    def _rows(self, frame: Frame, kept: list[tuple[Scale, Floats]], clocks: Floats) -> list[Row]:
        shares = (clocks - clocks[0]) / (clocks[-1] - clocks[0])
        weights = np.diff((TIME_CELLS * shares[:, None] - np.arange(TIME_CELLS)).clip(0, 1), axis=0)
        weights = weights.astype(np.float32)
        histograms = np.concatenate([scale.describe(paths, weights) for scale, paths in kept])
        histograms = np.rint(HISTOGRAM_UNIT * histograms).astype(np.uint8)

        counts = [paths.shape[1] for _, paths in kept]
        to_picture = [np.divide(frame.picture_size_px, scale.shape[::-1]) for scale, _ in kept]
        paths = np.concatenate([paths for _, paths in kept], axis=1)
        places_px = (paths[..., :2] + 0.5) * np.repeat(to_picture, counts, axis=0)
        even = at_times(
            np.linspace(0, 1, STEPS + 1),
            shares,
            np.concatenate([places_px, paths[..., 2:].cumsum(axis=0)], axis=2),
        ).swapaxes(0, 1)
        steps = np.diff(even[..., 2:], axis=1)
        shape = steps / np.linalg.norm(steps, axis=2).sum(axis=1).clip(1e-9)[:, None, None]

        columns: dict[str, Any] = {
            "track": people.owners(places_px, [moment.boxes for moment in self._moments]),
            "scale": np.repeat([scale.factor for scale, _ in kept], counts),
            "length_px": np.linalg.norm(np.diff(places_px, axis=0), axis=2).sum(axis=0),
            "shape": np.rint(SHAPE_UNIT * shape).astype(np.int8).reshape(len(shape), -1),
        }
        columns["x_px"], columns["y_px"] = places_px.mean(axis=0).T
        columns["std_x_px"], columns["std_y_px"] = places_px.std(axis=0).T
        columns["path_x_px"], columns["path_y_px"] = (
            even[..., :2].transpose(2, 0, 1).astype(np.int16, order="C")
        )
        first = 0
        for name, bins in HISTOGRAM_BINS.items():
            columns[name] = histograms[..., first : first + bins].reshape(len(histograms), -1)
            first += bins
        common = frame.row(start_s=self._moments[0].time_s)
        return [
            common | dict(zip(columns, row, strict=True))
            for row in zip(*columns.values(), strict=True)
        ]
