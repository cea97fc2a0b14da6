"""The table `depth`."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from features import masks
from features.checkpoints import Checkpoint, HubFolder, NetworkOptions, OwnCheckpoint
from features.contract import Floats, Row, column
from features.depth import maps
from features.keyframe_pass import Keyframe, KeyframeExtractor, per_keyframe
from features.weights import Fetchable

MIDAS = HubFolder("Intel/dpt-swinv2-tiny-256")


class DepthOptions(NetworkOptions):
    fuse: bool = Field(
        False, description="Also of the mirror image and a larger one; fuse the three"
    )
    near: float = Field(1, gt=0, description="Distance taken for the nearest 2% of a picture")
    far: float = Field(5, gt=0, description="And for the farthest 2%")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.near >= self.far:
            raise ValueError("near must be less than far")
        return self

    @property
    def checkpoint(self) -> Checkpoint:
        return OwnCheckpoint(self.weights) if self.weights else MIDAS


class Depth(KeyframeExtractor[DepthOptions]):
    """MiDaS's map of each keyframe. It orders near and far, and measures nothing."""

    table = "depth"
    options_type = DepthOptions
    code_version = 1
    needs = ("keyframes", "segmentation")
    profiles = ("full",)
    wants_gpu = True
    schema = per_keyframe(
        column(
            "relative_inverse_depth",
            pa.binary(),
            f"16-bit PNG of the whole picture, from 0 (farthest) to {maps.LEVELS} (nearest)",
        ),
        column("confidence", pa.binary(), "8-bit PNG of that size: 255 is sure; 0 off people"),
        column("near", pa.float32(), "The setting `depth.near`"),
        column("far", pa.float32(), "The setting `depth.far`"),
    )

    @classmethod
    def weights_for(cls, options: DepthOptions) -> Sequence[Fetchable]:
        return [options.checkpoint]

    def start(self) -> None:
        self.provenance = self.options.provenance()

    def describe(self, keyframes: Sequence[Keyframe]) -> list[list[Row]]:
        from features.depth.midas import estimate

        found = estimate([each.image for each in keyframes], self.options, self.runtime)
        return [[self._row(*each)] for each in zip(keyframes, found, strict=True)]

    def _row(self, keyframe: Keyframe, inverse: Floats) -> Row:
        limits = {"near": self.options.near, "far": self.options.far}
        distances, sure = maps.distance(inverse, **limits), np.zeros_like(inverse)
        for person in keyframe.segments("silhouette"):
            silhouette = masks.of_row(person, inverse.shape[::-1])
            sure = np.maximum(sure, maps.confidence(distances, silhouette))
        unit = maps.stretched(inverse, inverse.min(), inverse.max())
        return {
            "relative_inverse_depth": maps.to_png(unit, maps.LEVELS),
            "confidence": maps.to_png(sure, 255),
            **limits,
        }
