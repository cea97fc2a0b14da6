"""The table `pose`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from pydantic import Field

from features.contract import Frame, FrameExtractor, Options, Row, column, per_frame
from features.pose.layout import DETECTOR, LANDMARKS

_PER_JOINT = pa.list_(pa.float32())
TRACK = column("track", pa.int32(), "One person followed without a break, from 0; null for nobody")


class PoseOptions(Options):
    exact: bool = Field(False, description="Run the landmark network whole and in float32")
    max_gap_s: float = Field(2, gt=0, description="A person lost for longer gets a new track")


class Pose(FrameExtractor[PoseOptions]):
    """BlazePose's 33 joints of one person at a time. A frame with nobody has a row of nulls."""

    table = "pose"
    options_type = PoseOptions
    code_version = 1
    weights = (DETECTOR, LANDMARKS)
    schema = per_frame(
        TRACK,
        column("x_px", _PER_JOINT, "From the picture's left edge"),
        column("y_px", _PER_JOINT, "From the picture's top edge"),
        column("z_px", _PER_JOINT, "Estimated depth behind the hips, on the scale of `x_px`"),
        column("confidence", _PER_JOINT, "That the joint is visible, 0 to 1"),
    )

    def start(self) -> None:
        from features.pose.blazepose import BlazePose
        from features.pose.tracker import Tracker

        model = BlazePose(exact=self.options.exact, threads=self.runtime.threads)
        self._tracker = Tracker(model, self.options.max_gap_s, self.carry)
        self.provenance = {
            "source": "blazepose-full",
            "layout": "blazepose-33",
            "units": "px",
            "precision": model.precision,
        }

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        self.provenance["picture_size_px"] = frame.picture_size_px
        found = self._tracker.step(frame.image, frame.time_s)
        if found is None:
            return [frame.row(track=None, x_px=None, y_px=None, z_px=None, confidence=None)]
        x, y, z = (found.joints * frame.scale_from(frame.image)[[0, 1, 0]]).T.astype(np.float32)
        confidence = found.visibility.astype(np.float32)
        return [frame.row(track=self._tracker.track, x_px=x, y_px=y, z_px=z, confidence=confidence)]

    def finish(self) -> list[Row]:
        self.carry = self._tracker.state()
        return []


def pose_schema(units: str) -> pa.Schema:
    """Imported skeletons may be in metres, and the columns' names say so."""
    return pa.schema(each.with_name(each.name.replace("_px", f"_{units}")) for each in Pose.schema)
