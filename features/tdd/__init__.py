"""The table `tdd`."""

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain, product
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
from pydantic import Field

from features.contract import Floats, Frame, FrameExtractor, Row, column
from features.flow import FlowOptions
from features.networks.device import device
from features.tdd.layout import BACKBONE, NORMALISATIONS, STREAMS, UNIT
from features.tdd.pooling import Pool
from features.thinning import Thinning
from features.trajectories import WHEN_WHERE_WHO
from features.trajectories.layout import STEPS
from features.weights import Fetchable

# The paper's flow network sees 10 fields at 25 frames a second, clipped to 20 pixels.
_FIELD_S, _STACK_S, _CLIP_PX = 0.04, 0.4, 20
_PX_PER_UNIT = 2  # gives ordinary motion about the contrast of a standardised photograph

_COLUMNS = {
    stream: [
        column(
            f"{stream}_{stage}_{normalisation}",
            pa.list_(pa.uint8()),
            f"Stage {stage}'s {channels} channels under {normalisation} normalisation, in 17ths",
        )
        for (stage, channels), normalisation in product(stages.items(), NORMALISATIONS)
    ]
    for stream, stages in STREAMS.items()
}
STREAM_COLUMNS = {stream: [each.name for each in own] for stream, own in _COLUMNS.items()}


class DeepDescriptorOptions(FlowOptions):
    side_px: int = Field(320, ge=32, le=2048, description="Longer side that the network sees")
    window_s: float = Field(16, ge=1, description="Channels' maxima are taken over this long")
    max_rows_per_s: float = Field(
        60, ge=0, description="Beyond this, rows are sampled evenly; 0 keeps all"
    )


class DeepDescriptors(FrameExtractor[DeepDescriptorOptions]):
    """A ResNet-18's feature maps of image and flow, summed along trajectories of scale 1."""

    table = "tdd"
    options_type = DeepDescriptorOptions
    code_version = 1
    needs = ("trajectories",)
    profiles = ()
    wants_gpu = True
    schema = pa.schema([*WHEN_WHERE_WHO, *chain(*_COLUMNS.values())])

    @classmethod
    def weights_for(cls, options: DeepDescriptorOptions) -> Sequence[Fetchable]:
        return [BACKBONE]

    def start(self) -> None:
        self.provenance = {"device": device(), "temporal_stream": "an image network stands in"}
        self._pools = [Pool() for stages in STREAMS.values() for _ in stages]
        self._fields: deque[tuple[float, Floats]] = deque()
        self._thinning: Thinning | None = None
        self._window = 0.0
        self._waiting: list[Row] = []

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        window = frame.time_s // self.options.window_s
        rows = self.finish() if window != self._window else []
        self._window = window
        for pool, feature_map in zip(self._pools, self._maps(frame), strict=True):
            pool.add(frame.time_s, feature_map)

        self._thinning = self._thinning or Thinning(self.options.max_rows_per_s, frame.time_s)
        finest = [row for row in upstream["trajectories"] if row["scale"] == 1]
        [members] = self._thinning.choose([len(finest)], frame.time_s)
        if chosen := [finest[member] for member in members]:
            starts_s = [row["start_s"] for row in chosen]
            times_s = np.linspace(starts_s, frame.time_s, STEPS, endpoint=False, axis=1)
            xs, ys = (
                (np.array([row[name][:STEPS] for row in chosen]) + 0.5) / side_px
                for name, side_px in zip(
                    ("path_x_px", "path_y_px"), frame.picture_size_px, strict=True
                )
            )
            for pool in self._pools:
                pool.pool(times_s, xs, ys)
            self._waiting += [
                {each.name: row[each.name] for each in WHEN_WHERE_WHO} for row in chosen
            ]
        return rows

    def finish(self) -> list[Row]:
        rows, self._waiting = self._waiting, []
        pooled = chain.from_iterable(pool.close() for pool in self._pools)
        for name, sums in zip(chain(*STREAM_COLUMNS.values()), pooled, strict=True):
            for row, values in zip(rows, np.rint(UNIT * sums).astype(np.uint8), strict=True):
                row[name] = values
        return rows

    def _maps(self, frame: Frame) -> list[Floats]:
        from features.tdd.network import feature_maps, standardised

        shrink = max(frame.image.shape[:2]) / self.options.side_px
        size = [max(round(side / shrink), 1) for side in frame.image.shape[1::-1]]
        image: Any = cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)
        return [
            *feature_maps(standardised(image), STREAMS["spatial"]),
            *feature_maps(self._motion_image(frame, shrink, size), STREAMS["temporal"]),
        ]

    def _motion_image(self, frame: Frame, shrink: float, size: Sequence[int]) -> Floats:
        """The recent flow fields' mean x, y and length, in place of red, green and blue."""
        from features.flow.pyramid import flow_into

        flow = flow_into(frame, shrink, self.options)
        per_field = _FIELD_S / (frame.time_s - frame.previous.time_s) if frame.previous else 0
        x, y = (
            (cv2.resize(plane, size) * (per_field * side / own)).clip(-_CLIP_PX, _CLIP_PX)
            for plane, side, own in zip(flow, size, flow.shape[:0:-1], strict=True)
        )
        self._fields.append((frame.time_s, np.dstack([x, y, np.sqrt(x * x + y * y)])))
        while self._fields[0][0] < frame.time_s - _STACK_S + 1e-3:
            self._fields.popleft()
        return np.asarray(np.mean([field for _, field in self._fields], axis=0) / _PX_PER_UNIT)
