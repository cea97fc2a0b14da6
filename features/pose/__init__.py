"""The table `pose`."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
from pydantic import Field

from features.contract import Frame, FrameExtractor, Options, Row, column, per_frame
from features.pose.layout import DETECTOR, LANDMARKS
from features.weights import Fetchable

_LOOK_BACK_S, _LOOK_BACK_FRAMES = 4, 64
_PER_JOINT = pa.list_(pa.float32())
TRACK = column("track", pa.int32(), "One person for as long as they stay, from 0; null for nobody")


class PoseOptions(Options):
    exact: bool = Field(False, description="Run the landmark network whole and in float32")
    max_gap_s: float = Field(3, gt=0, description="A person lost for longer gets a new track")
    max_people: int = Field(8, ge=1, le=64, description="Followed at once. Each costs as much time")


class Pose(FrameExtractor[PoseOptions]):
    """BlazePose's 33 joints of each person in view. A frame with nobody has a row of nulls."""

    table = "pose"
    options_type = PoseOptions
    code_version = 2
    schema = per_frame(
        TRACK,
        column("x_px", _PER_JOINT, "From the picture's left edge"),
        column("y_px", _PER_JOINT, "From the picture's top edge"),
        column("z_px", _PER_JOINT, "Estimated depth behind the hips, on the scale of `x_px`"),
        column("confidence", _PER_JOINT, "That the joint is visible and rightly placed, 0 to 1"),
    )

    @classmethod
    def weights_for(cls, options: PoseOptions) -> Sequence[Fetchable]:
        return [DETECTOR, LANDMARKS]

    def start(self) -> None:
        from features.pose.blazepose import BlazePose
        from features.pose.tracker import Tracker

        # Half of the cores are for decoding and the other tables.
        model = BlazePose(exact=self.options.exact, threads=max(1, self.runtime.threads // 2))
        self._tracker = Tracker(model, self.options, self.carry)
        self.provenance = {
            "source": "blazepose-full",
            "layout": "blazepose-33",
            "units": "px",
            "precision": model.precision,
        }

    def ahead(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        waiting: deque[Frame] = deque()
        for frame in frames:
            self._tracker.see(frame)
            waiting.append(frame)
            while (
                frame.time_s - waiting[0].time_s > _LOOK_BACK_S or len(waiting) > _LOOK_BACK_FRAMES
            ):
                yield self._settled(waiting.popleft())
        while waiting:
            yield self._settled(waiting.popleft())

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        self.provenance["picture_size_px"] = frame.picture_size_px
        rows = []
        for track, body in frame.shared.pop(Pose):
            x, y, z = (body.joints * frame.scale_from(frame.image)[[0, 1, 0]]).T.astype(np.float32)
            confidence = body.confidence.astype(np.float32)
            rows.append(frame.row(track=track, x_px=x, y_px=y, z_px=z, confidence=confidence))
        return rows or [frame.row(track=None, x_px=None, y_px=None, z_px=None, confidence=None)]

    def finish(self) -> list[Row]:
        self.carry = self._tracker.state()
        return []

    def _settled(self, frame: Frame) -> Frame:
        frame.shared[Pose] = self._tracker.settle()
        return frame


def pose_schema(units: str) -> pa.Schema:
    """Imported skeletons may be in metres, and the columns' names say so."""
    return pa.schema(each.with_name(each.name.replace("_px", f"_{units}")) for each in Pose.schema)
