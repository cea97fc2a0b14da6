"""Turns decoded pictures of any shape and colour into one recording's upright RGB images."""

from fractions import Fraction
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from features.contract import Image

_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


class Canvas:
    """Fixed by a recording's first picture."""

    def __init__(self, first: VideoFrame, pixel_aspect: Fraction | None, max_side_px: int) -> None:
        self._first_size = first.width, first.height
        width, height = max(1, round(first.width * (pixel_aspect or 1))), first.height
        shrink = min(1, max_side_px / max(width, height))
        self._size = max(1, round(width * shrink)), max(1, round(height * shrink))
        self._transpose, self._flip = _orientation(first)
        self.picture_size_px = (height, width) if self._transpose else (width, height)
        self._reformatter = VideoReformatter()

    def draw(self, picture: VideoFrame) -> Image:
        # A picture whose size has changed is fitted, not stretched: joint angles depend on it.
        growth = np.divide((picture.width, picture.height), self._first_size)
        width, height = np.rint(self._size * growth / growth.max()).clip(1).astype(int).tolist()
        if picture.interlaced_frame:
            # One field is one instant, and needs no neighbours, which a seek would lose.
            field = self._rgb(picture, width, picture.height)[::2]
            image: Any = cv2.resize(field, (width, height), interpolation=cv2.INTER_AREA)
        else:
            image = self._rgb(picture, width, height)
        if (width, height) != self._size:
            spare_x, spare_y = self._size[0] - width, self._size[1] - height
            borders = [(spare // 2, spare - spare // 2) for spare in (spare_y, spare_x, 0)]
            image = np.pad(image, borders)
        if self._transpose:
            image = cv2.transpose(image)
        if self._flip is not None:
            image = cv2.flip(image, self._flip)
        return np.ascontiguousarray(image)

    def _rgb(self, picture: VideoFrame, width: int, height: int) -> Any:
        is_hdr = picture.color_trc in _HDR
        return self._reformatter.reformat(
            picture,
            width,
            height,
            "rgb24",
            dst_color_trc=ColorTrc.BT709 if is_hdr else None,
            dst_color_primaries=ColorPrimaries.BT709 if is_hdr else None,
            threads=1,
        ).to_ndarray()


def _orientation(picture: VideoFrame) -> tuple[bool, int | None]:
    """Whether to transpose, and then which `cv2.flip` code to apply. Covers mirrors too."""
    side_data: Any = picture.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return False, None
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist()
    transpose = abs(b) > abs(a)
    flips = (c < 0, b < 0) if transpose else (a < 0, d < 0)
    return transpose, {(True, False): 1, (False, True): 0, (True, True): -1}.get(flips)
