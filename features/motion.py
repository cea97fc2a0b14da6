"""The table `motion`."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
from pydantic import Field

from features.contract import Frame, FrameExtractor, Image, Options, Row, column, per_frame


class MotionOptions(Options):
    flow_side_px: int = Field(160, ge=32, description="Longer side at which flow is computed")
    window_px: int = Field(7, ge=3, description="Farnebäck's averaging window, at that size")
    iterations: int = Field(1, ge=1, le=20, description="Farnebäck's iterations at each level")


class Motion(FrameExtractor[MotionOptions]):
    """How much each frame moves: the mean length of its optical flow. 0 in the first frame."""

    table = "motion"
    options_type = MotionOptions
    code_version = 1
    schema = per_frame(
        column("intensity_px", pa.float32(), "Since the frame analysed before this one"),
        column("intensity_px_per_s", pa.float32(), "The same, over the time between the two"),
    )

    def start(self) -> None:
        self._before: Image | None = None

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        before, self._before = self._before, self._small_grey(frame.image)
        if frame.previous is None:
            return [frame.row(intensity_px=np.float32(0), intensity_px_per_s=np.float32(0))]
        if before is None:
            before = self._small_grey(frame.previous.image)
        no_guess: Any = None
        window, iterations = self.options.window_px, self.options.iterations
        flow = cv2.calcOpticalFlowFarneback(
            before, self._before, no_guess, 0.5, 2, window, iterations, 5, 1.1, 0
        )
        scale_x, scale_y = frame.scale_from(before).tolist()
        # Not cv2.magnitude, whose last bit depends on where its arrays lie in memory.
        intensity = np.sqrt((flow[..., 0] * scale_x) ** 2 + (flow[..., 1] * scale_y) ** 2).mean()
        speed = intensity / (frame.time_s - frame.previous.time_s)
        return [frame.row(intensity_px=np.float32(intensity), intensity_px_per_s=np.float32(speed))]

    def _small_grey(self, image: Image) -> Image:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        shrink = min(1, self.options.flow_side_px / max(grey.shape))
        height, width = (max(1, round(side * shrink)) for side in grey.shape)
        return np.asarray(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA))
