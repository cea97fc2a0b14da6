"""What the tables that are computed from stored keyframes share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np
import pyarrow as pa

from features.contract import Image, OptionsT, Row, TableExtractor, column, per_frame


def per_keyframe(*columns: pa.Field) -> pa.Schema:
    return per_frame(column("keyframe", pa.int32(), "As in `keyframes`"), *columns)


@dataclass
class Keyframe:
    row: Row  # of `keyframes`
    upstream: Mapping[str, list[Row]]  # this frame's rows of the other tables

    @cached_property
    def image(self) -> Image:
        """RGB, at the working size."""
        return np.asarray(
            cv2.imdecode(np.frombuffer(self.row["image"], np.uint8), cv2.IMREAD_COLOR_RGB)
        )

    @property
    def picture_size_px(self) -> tuple[int, int]:
        return self.row["width_px"], self.row["height_px"]

    @property
    def poses(self) -> list[Row]:
        return [row for row in self.upstream["pose"] if row["track"] is not None]

    def segments(self, kind: str) -> list[Row]:
        return [row for row in self.upstream["segmentation"] if row["kind"] == kind]


class KeyframeExtractor(TableExtractor[OptionsT]):
    """Works from `keyframes`, which must be the first table that it needs."""

    fewest_at_once: ClassVar[int] = 1  # more if a network's inputs are too small to fill a core

    @abstractmethod
    def describe(self, keyframes: Sequence[Keyframe]) -> list[list[Row]]:
        """The rows of each of a few keyframes, without the columns that say which it is."""

    def derive(self, upstream: Mapping[str, pa.Table]) -> pa.Table:
        stored = upstream["keyframes"].to_pylist()
        # A very short clip repeats frames.
        distinct = list({row["frame"]: row for row in stored}.values())
        described: dict[int, list[Row]] = {}
        at_once = max(self.runtime.batch_size, self.fewest_at_once)
        for first in range(0, len(distinct), at_once):
            batch = distinct[first : first + at_once]
            results = self.describe([Keyframe(row, _rows_at(row, upstream)) for row in batch])
            described.update(zip((row["frame"] for row in batch), results, strict=True))
            self.runtime.heartbeat()
        rows = [each | own for each in stored for own in described[each["frame"]]]
        return pa.Table.from_pylist(rows, self.schema)


def _rows_at(keyframe: Row, upstream: Mapping[str, pa.Table]) -> dict[str, list[Row]]:
    found = {}
    for name, table in upstream.items():
        if name != "keyframes":
            key = "keyframe" if "keyframe" in table.schema.names else "frame"
            first, end = table[key].to_numpy().searchsorted([keyframe[key], keyframe[key] + 1])
            found[name] = table[first:end].to_pylist()
    return found
