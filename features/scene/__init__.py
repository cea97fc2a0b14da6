"""The table `scene`."""

from collections.abc import Sequence

import cv2
import numpy as np
import pyarrow as pa
from pydantic import Field

from features import masks
from features.contract import Floats, Image, Options, Row, column
from features.depth.maps import stretched
from features.keyframe_pass import Keyframe, KeyframeExtractor, per_keyframe
from features.scene import objects

SIZE_PX = (256, 256)
_VALUES = pa.list_(pa.float32())


def preprocess(image: Image | Floats) -> Floats:
    """Resized, stretched to [0, 1] over all channels together, and blurred."""
    small = cv2.resize(image, SIZE_PX).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(stretched(small, small.min(), small.max()), (5, 5), 1))


def describe(image: Floats, mask: masks.Mask) -> Row:
    from features.scene import gabor  # loads SciPy

    grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.float32)
    whole = np.round(255 * grey).astype(np.uint8)
    return {
        "akaze": objects.akaze(whole, mask).tolist(),
        "mser": objects.mser(whole, mask).tolist(),
        "gabor": gabor.statistics(grey).tolist(),
    }


class SceneOptions(Options):
    preprocess: bool = Field(True, description="Stretch the contrast and blur, after resizing")


class Scene(KeyframeExtractor[SceneOptions]):
    """What each keyframe shows beside its people, and its textures."""

    table = "scene"
    options_type = SceneOptions
    code_version = 1
    needs = ("keyframes", "segmentation")
    schema = per_keyframe(
        column("akaze", _VALUES, "61 bit densities; log(1 + count); mean x, y; their deviations"),
        column("mser", _VALUES, "log(1 + count); mean area, eccentricity; their deviations"),
        column("gabor", _VALUES, "Mean and deviation of magnitude, for 4 wavelengths by 6 angles"),
    )

    def describe(self, keyframes: Sequence[Keyframe]) -> list[list[Row]]:
        rooms = (masks.of_row(each.segments("objects")[0], SIZE_PX) for each in keyframes)
        images = (self._prepared(each.image) for each in keyframes)
        return [[row] for row in map(describe, images, rooms)]

    def _prepared(self, image: Image) -> Floats:
        if self.options.preprocess:
            return preprocess(image)
        return cv2.resize(image, SIZE_PX).astype(np.float32) / 255
