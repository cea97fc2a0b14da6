"""The table `segmentation`."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from features import masks
from features.checkpoints import NetworkOptions, OwnCheckpoint, Published
from features.contract import Row, column
from features.keyframe_pass import Keyframe, KeyframeExtractor, per_keyframe
from features.pose import TRACK
from features.pose.layout import LANDMARKS
from features.segmentation.instance import PERSON, Instance
from features.segmentation.people import joints_in, match_tracks
from features.weights import Fetchable, WeightsError

CHECKPOINTS = {
    "torchvision": Published(
        "https://download.pytorch.org/models/maskrcnn_resnet50_fpn_coco-bf2d0c1e.pth",
        "sha256:bf2d0c1e",
    ),
    "detectron2": Published(
        "https://dl.fbaipublicfiles.com/detectron2/COCO-InstanceSegmentation/"
        "mask_rcnn_R_50_FPN_3x/137849600/model_final_f10217.pkl",
        "md5:f10217",
    ),
}


class SegmentationOptions(NetworkOptions):
    backend: Literal["auto", "pose", "torchvision", "detectron2"] = Field(
        "auto", description="`auto` is `pose` in the profile `light`, and `torchvision` in `full`"
    )
    min_score: float = Field(0.5, gt=0, lt=1, description="Of Mask R-CNN's instances")
    side_px: int = Field(800, ge=32, le=2048, description="Shorter side that Mask R-CNN sees")

    def in_profile(self, profile: str) -> Self:
        usual = "pose" if profile == "light" and not self.weights else "torchvision"
        return self.model_copy(update={"backend": usual}) if self.backend == "auto" else self

    @property
    def checkpoint(self) -> Fetchable:
        if self.backend == "pose":
            return LANDMARKS
        beside = ("config.yaml",) * (self.backend == "detectron2")
        return OwnCheckpoint(self.weights, beside) if self.weights else CHECKPOINTS[self.backend]

    @property
    def device(self) -> str:
        return "cpu" if self.backend == "pose" else super().device


class Segmentation(KeyframeExtractor[SegmentationOptions]):
    """Each keyframe's instances, its people's silhouettes, and one mask of all else."""

    table = "segmentation"
    options_type = SegmentationOptions
    code_version = 1
    needs = ("keyframes", "pose")
    wants_gpu = True
    schema = per_keyframe(
        column("kind", pa.string(), "`instance`, `silhouette` or `objects`"),
        column("category", pa.string(), "COCO's name for the class; null for `objects`"),
        column("score", pa.float32(), "The network's, 0 to 1"),
        TRACK.with_metadata({"meaning": "As in `pose`; null for things, and people without one"}),
        column("box_px", pa.list_(pa.float32()), "The mask's left, top, right and bottom"),
        column("mask", pa.string(), "COCO's compressed run lengths, at the picture's size"),
        column("width_px", pa.int32(), "Of the picture"),
        column("height_px", pa.int32(), "Likewise"),
    )

    @classmethod
    def weights_for(cls, options: SegmentationOptions) -> Sequence[Fetchable]:
        return [options.checkpoint]

    @classmethod
    def check(cls, options: SegmentationOptions) -> None:
        if options.backend == "detectron2" and not find_spec("detectron2"):
            raise WeightsError(
                "Detectron2 is not installed. Install it from conda-forge, or set "
                "segmentation.backend=torchvision."
            )

    def start(self) -> None:
        self._backend = import_module(f"{__name__}.{self.options.backend}_backend")
        self.provenance = self.options.provenance()

    def describe(self, keyframes: Sequence[Keyframe]) -> list[list[Row]]:
        found = self._backend.segment(keyframes, self.options, self.runtime)
        return list(map(self._rows, keyframes, found))

    def _rows(self, keyframe: Keyframe, instances: list[Instance]) -> list[Row]:
        def row(kind: str, mask: masks.Mask, **columns: object) -> Row:
            return {"kind": kind, **columns, **masks.to_columns(mask, keyframe.picture_size_px)}

        instances = [each for each in instances if each.mask.any()]
        people = [each for each in instances if each.category == PERSON]
        things = [each for each in instances if each.category != PERSON]
        tracks = match_tracks(
            [each.mask for each in people],
            {pose["track"]: joints_in(keyframe, pose) for pose in keyframe.poses},
        )
        rows = []
        nothing = np.zeros(keyframe.image.shape[:2], bool)
        taken = nothing
        for person, track in zip(people, tracks, strict=True):
            about = {"category": PERSON, "score": person.score, "track": track}
            rows.append(row("instance", person.mask, **about))
            rows.append(row("silhouette", masks.largest_part(person.mask & ~taken), **about))
            taken = taken | person.mask
        rows += [row("instance", t.mask, category=t.category, score=t.score) for t in things]
        # The pose network knows no things, so with it the whole room counts as one.
        objects = [~nothing] if self.options.backend == "pose" else [t.mask for t in things]
        return [*rows, row("objects", np.any([nothing, *objects], axis=0) & ~taken)]
