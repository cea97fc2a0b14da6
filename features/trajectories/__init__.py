"""The table `trajectories`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from features.contract import Frame, FrameExtractor, Row, column
from features.trajectories.layout import PATCH_PX
from features.trajectories.options import TrajectoryOptions

if TYPE_CHECKING:
    from features.trajectories.tracker import Tracker

_PATH, _HISTOGRAM = pa.list_(pa.int16()), pa.list_(pa.uint8())
WHEN_WHERE_WHO = (
    column("frame", pa.int64(), "The trajectory's last, among all the recording's frames"),
    column("time_s", pa.float64(), "Of that frame"),
    column("start_s", pa.float64(), "Of its first frame"),
    column("track", pa.int32(), "The person of `pose` whose box it is in most; null for nobody"),
    column("x_px", pa.float32(), "Mean distance from the picture's left edge"),
    column("y_px", pa.float32(), "Mean distance from the picture's top edge"),
)


class Trajectories(FrameExtractor[TrajectoryOptions]):
    """Improved dense trajectories: a row for each moving point that was followed to the end."""

    table = "trajectories"
    options_type = TrajectoryOptions
    code_version = 2
    needs = ("pose",)
    schema = pa.schema(
        [
            *WHEN_WHERE_WHO,
            column("std_x_px", pa.float32(), "Standard deviation of x"),
            column("std_y_px", pa.float32(), "Standard deviation of y"),
            column("length_px", pa.float32(), "Of the path"),
            column("scale", pa.float32(), "How far the frame was shrunk: 1, √2, 2 and so on"),
            column("path_x_px", _PATH, "x at 16 evenly spaced times, rounded down"),
            column("path_y_px", _PATH, "y at those times"),
            column("shape", pa.list_(pa.int8()), "15 steps' x and y over their length, in 127ths"),
            column("hog", _HISTOGRAM, "96 bins of image gradient, in 255ths"),
            column("hof", _HISTOGRAM, "108 bins of flow, in 255ths"),
            column("mbhx", _HISTOGRAM, "96 bins of the gradient of flow in x, in 255ths"),
            column("mbhy", _HISTOGRAM, "96 bins of the gradient of flow in y, in 255ths"),
        ]
    )

    def start(self) -> None:
        # Nothing is carried from part to part: a trajectory under way would need its frames.
        self._tracker: Tracker | None = None

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        from features.trajectories.people import boxes
        from features.trajectories.tracker import Tracker

        if self._tracker and self._tracker.reaches(frame):
            return self._tracker.step(frame, boxes(upstream["pose"]))
        if min(frame.image.shape[:2]) >= PATCH_PX:
            self._tracker = Tracker(self.options, frame, boxes(upstream["pose"]))
        return []
