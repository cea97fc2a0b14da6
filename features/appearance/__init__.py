"""The table `appearance`."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from features import crops
from features.backbones import DINOV2_SMALL, NAME_PATTERN, backbone_weights
from features.checkpoints import NetworkOptions
from features.contract import Floats, Row, column
from features.keyframe_pass import Keyframe, KeyframeExtractor, per_keyframe
from features.layouts import BLAZEPOSE
from features.pose import TRACK
from features.pose.joints import joints_px
from features.weights import Fetchable

_VALUES = pa.list_(pa.float32())
_SPOTS = {"head": "nose", "left_hand": "left_index", "right_hand": "right_index"}
_SPOT_SIZE = 0.07  # the deviation of a Gaussian, in sides of the crop
# In torso lengths.
_UPPER_BODY_SIDE, _ABOVE_SHOULDERS = 2.0, 0.1


def upper_body(joints: Floats) -> Floats:
    """A square around the shoulders of BlazePose's joints (33, 2)."""
    shoulders, hips = joints[BLAZEPOSE.shoulders], joints[BLAZEPOSE.hips]
    spine = shoulders.mean(axis=0) - hips.mean(axis=0)
    # A torso that points at the camera looks short.
    size = max(np.linalg.norm(spine), np.linalg.norm(shoulders[0] - shoulders[1]), 1)
    centre = shoulders.mean(axis=0) + _ABOVE_SHOULDERS * spine
    return np.asarray(centre + np.array([[-0.5], [0.5]]) * _UPPER_BODY_SIDE * size)


def at_spot(cells: Floats, place: Floats) -> Floats:
    """The mean of a map (channels, height, width) around a place, or the nearest that it has."""
    along_x, along_y = (
        np.exp(-0.5 * (((np.arange(count) + 0.5) / count - centre) / _SPOT_SIZE) ** 2)
        for count, centre in zip(cells.shape[:0:-1], place.clip(0, 1), strict=True)
    )
    return np.asarray(cells @ (along_x / along_x.sum()) @ (along_y / along_y.sum()), np.float32)


class AppearanceOptions(NetworkOptions):
    backbone: str = Field(DINOV2_SMALL, pattern=NAME_PATTERN, description="Any network of timm")
    side_px: int = Field(112, ge=32, le=1024, description="Of the crop, as the network sees it")
    crop: Literal["upper_body", "person"] = Field(
        "upper_body", description="A square around the shoulders, or the box of all joints"
    )

    @property
    def checkpoint(self) -> Fetchable:
        return backbone_weights(self.backbone, self.weights)


class Appearance(KeyframeExtractor[AppearanceOptions]):
    """An image network's embeddings of each person in a keyframe. Nobody gives a row of nulls."""

    table = "appearance"
    options_type = AppearanceOptions
    code_version = 1
    needs = ("keyframes", "pose")
    wants_gpu = True
    fewest_at_once = 8
    schema = per_keyframe(
        TRACK,
        column("embedding", _VALUES, "Each channel's maximum over the crop"),
        *(
            column(spot, _VALUES, f"Each channel's mean around the {spot.replace('_', ' ')}")
            for spot in _SPOTS
        ),
    )

    @classmethod
    def weights_for(cls, options: AppearanceOptions) -> Sequence[Fetchable]:
        return [options.checkpoint]

    def describe(self, keyframes: Sequence[Keyframe]) -> list[list[Row]]:
        people = [(keyframe, pose) for keyframe in keyframes for pose in keyframe.poses]
        rows = iter(self._rows(people) if people else ())
        return [list(islice(rows, len(keyframe.poses))) or [{}] for keyframe in keyframes]

    def _rows(self, people: Sequence[tuple[Keyframe, Row]]) -> list[Row]:
        from features.appearance.network import feature_maps

        self.provenance = self.options.provenance()
        pictures, places = [], []
        for keyframe, pose in people:
            joints, size_px = joints_px(pose), keyframe.picture_size_px
            box = upper_body(joints)
            if self.options.crop == "person":
                box = crops.projection_crop(joints, size_px, crops.MARGINS_PX[1])
            pictures.append(crops.cut(keyframe.image, box, size_px, self.options.side_px))
            places.append(crops.within(box, joints[BLAZEPOSE.find(*_SPOTS.values())]))
        maps = feature_maps(pictures, self.options, self.runtime, self.fewest_at_once)
        return [
            {"track": pose["track"], "embedding": cells.max(axis=(1, 2))}
            | {spot: at_spot(cells, place) for spot, place in zip(_SPOTS, own, strict=True)}
            for (_, pose), cells, own in zip(people, maps, places, strict=True)
        ]
