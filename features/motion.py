"""The table `motion`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from features.contract import Frame, FrameExtractor, Row, column, per_frame
from features.flow import FlowOptions

_FLOW_SIDE_PX = 160  # flow is taken at the scale nearest to this longer side


class Motion(FrameExtractor[FlowOptions]):
    """How much each frame moves: the mean length of its optical flow. 0 in the first frame."""

    table = "motion"
    options_type = FlowOptions
    code_version = 3
    schema = per_frame(
        column("intensity_px", pa.float32(), "Since the frame analysed before this one"),
        column("intensity_px_per_s", pa.float32(), "The same, over the time between the two"),
    )

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        from features.flow.pyramid import flow_into

        shrink = max(frame.image.shape[:2]) / _FLOW_SIDE_PX
        x, y = flow_into(frame, shrink, self.options)
        scale_x, scale_y = frame.scale_from(x).tolist()
        # Not cv2.magnitude, whose last bit depends on where its arrays lie in memory.
        intensity = np.sqrt((x * scale_x) ** 2 + (y * scale_y) ** 2).mean()
        speed = intensity / (frame.time_s - frame.previous.time_s) if frame.previous else 0
        return [frame.row(intensity_px=np.float32(intensity), intensity_px_per_s=np.float32(speed))]
