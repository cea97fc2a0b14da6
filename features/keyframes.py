"""The table `keyframes`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from features.contract import Floats, Frame, FrameExtractor, Image, Options, Row, column, per_frame

Rule = Literal["peak", "ranked", "middle"]

_JPEG_QUALITY = cv2.IMWRITE_JPEG_QUALITY, 90
_RAW_IMAGES = 64  # older candidates wait as JPEG


def choose(times_s: Floats, motion: Floats, count: int, rule: Rule) -> NDArray[np.intp]:
    """`count` sorted positions, with repeats if there are too few frames."""
    frames = len(times_s)
    if frames <= count:
        return np.arange(count) * frames // count
    if rule == "ranked":
        return np.sort(np.argsort(-motion, kind="stable")[:: frames // count][:count])
    # Times in bin widths. Each frame lasts a mean step, and belongs where its middle falls.
    step_s = (times_s[-1] - times_s[0]) / (frames - 1)
    places = (times_s - times_s[0] + step_s / 2) / (step_s * frames) * count
    chosen = []
    for number in range(count):
        members = np.flatnonzero(places.astype(int) == number)
        if rule == "peak" and len(members):
            chosen.append(members[motion[members].argmax()])
        else:
            chosen.append(np.abs(places - number - 0.5).argmin())
    return np.sort(chosen)


class KeyframeOptions(Options):
    count: int = Field(8, ge=1, le=256, description="Keyframes of a clip")
    interval_s: float = Field(
        2, gt=0, description="One keyframe this often, in recordings over `count` intervals long"
    )
    rule: Rule = Field(
        "peak",
        description="`peak`: most motion in each time bin. `middle`: each bin's middle. "
        "`ranked`: evenly along the motion ranking, as MAF-Net's text has it",
    )


@dataclass
class _Candidate:
    row: Row
    motion: float
    image: Image | bytes


class Keyframes(FrameExtractor[KeyframeOptions]):
    """Frames that stand for a recording: a fixed number of a clip, a steady rate of a long one."""

    table = "keyframes"
    options_type = KeyframeOptions
    code_version = 1
    needs = ("motion",)
    schema = per_frame(
        column("keyframe", pa.int32(), "Position among the recording's keyframes, from 0"),
        column("image", pa.binary(), "JPEG at the working size"),
        column("width_px", pa.int32(), "Of the picture, which may be larger than `image`"),
        column("height_px", pa.int32(), "Likewise"),
    )

    def start(self) -> None:
        self._is_long = self.carry is not None
        self.carry = self.carry or 0  # keyframes so far
        self._waiting: list[_Candidate] = []

    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        # Headers lie about length, so a recording is a clip until it has outlasted one.
        self._is_long |= self._interval(frame.time_s) >= self.options.count
        rows = self._close_intervals(before=self._interval(frame.time_s)) if self._is_long else []

        width_px, height_px = frame.picture_size_px
        motion = upstream["motion"][0]["intensity_px_per_s"]
        row = frame.row(width_px=width_px, height_px=height_px)
        self._waiting.append(_Candidate(row, motion, frame.image))
        if len(self._waiting) > _RAW_IMAGES:
            self._compress(self._waiting[-_RAW_IMAGES - 1])
        return rows

    def finish(self) -> list[Row]:
        return self._rows(self._waiting, 1 if self._is_long else self.options.count)

    def _interval(self, time_s: float) -> int:
        return int(time_s / self.options.interval_s + 1e-9)

    def _close_intervals(self, before: int) -> list[Row]:
        intervals: dict[int, list[_Candidate]] = {}
        for candidate in self._waiting:
            intervals.setdefault(self._interval(candidate.row["time_s"]), []).append(candidate)
        self._waiting = intervals.pop(before, [])
        return [row for candidates in intervals.values() for row in self._rows(candidates, 1)]

    def _rows(self, candidates: list[_Candidate], count: int) -> list[Row]:
        times_s, motion = np.array([(each.row["time_s"], each.motion) for each in candidates]).T
        rows = []
        for position in choose(times_s, motion, count, self.options.rule):
            chosen = candidates[position]
            self._compress(chosen)
            rows.append({**chosen.row, "keyframe": self.carry, "image": chosen.image})
            self.carry += 1
        return rows

    def _compress(self, candidate: _Candidate) -> None:
        if not isinstance(candidate.image, bytes):
            bgr = cv2.cvtColor(candidate.image, cv2.COLOR_RGB2BGR)
            candidate.image = cv2.imencode(".jpg", bgr, _JPEG_QUALITY)[1].tobytes()
