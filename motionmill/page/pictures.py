"""Draws what was found onto RGB frames, and hides who is in them."""

import base64
from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from features import masks
from features.contract import Floats, Image, Row
from features.depth.maps import LEVELS, from_png
from features.layouts import BLAZEPOSE
from features.pose.joints import joints_px

_TRACK_COLOURS = ((255, 214, 10), (0, 229, 255), (255, 92, 205), (118, 255, 3), (255, 145, 0))
_DOUBTFUL = (150, 150, 150)
_SURE = 0.3
_BLURRED_SIDE_PX = 24
_FACE_JOINTS = 11
_BONES = [edge for edge in BLAZEPOSE.edges if min(edge) >= _FACE_JOINTS]
_TORSO = [11, 12, 24, 23]
_MOST_PATHS = 60


class Picture:
    """Coordinates are given in pixels of the recording's picture, which may be larger."""

    def __init__(
        self, image: Image, size_px: Sequence[int], poses: Sequence[Row], *, show_faces: bool
    ) -> None:
        self.size_px = size_px
        self._scale = np.divide(image.shape[1::-1], size_px)
        self._poses = [pose for pose in poses if pose["track"] is not None]
        self._line_px = max(1, round(max(image.shape) / 320))
        self.image: Any = image.copy() if show_faces else self._anonymous(image)

    def add_skeletons(self) -> None:
        for pose in self._poses:
            joints, colour = self._joints(pose), _colour_of(pose["track"])
            for ends in _BONES:
                is_sure = min(pose["confidence"][each] for each in ends) >= _SURE
                self._line(joints[list(ends)], colour if is_sure else _DOUBTFUL, self._line_px)

    def add_masks(self, segments: Sequence[Row]) -> None:
        for row in segments:
            if row["kind"] == "instance":
                mask = masks.of_row(row, self.image.shape[1::-1])
                colour = _DOUBTFUL if row["track"] is None else _colour_of(row["track"])
                self.image[mask] = 0.6 * self.image[mask] + 0.4 * np.array(colour)

    def add_paths(self, trajectories: Sequence[Row]) -> None:
        for row in trajectories[:: len(trajectories) // _MOST_PATHS + 1]:
            path = np.column_stack([row["path_x_px"], row["path_y_px"]]) * self._scale
            self._line(path, (118, 255, 3), 1)

    def add_depth(self, row: Row) -> None:
        """Coarse, since a fine map shows a face's shape."""
        nearness = _coarse(from_png(row["relative_inverse_depth"]) / LEVELS, 2 * _BLURRED_SIDE_PX)
        self.add_heat(nearness, np.array([(0, 0), self.size_px]))

    def add_heat(self, values: Floats, box_px: Floats) -> None:
        """`values`, from 0 to 1, span the box."""
        (left, top), (right, bottom) = (box_px * self._scale).round().astype(int)
        if (inside := self.image[top:bottom, left:right]).size:
            levels = cv2.resize((255 * values).astype(np.uint8), inside.shape[1::-1])
            inside[:] = (
                0.4 * inside + 0.6 * cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
            )

    def add_words(self, track: int, text: str) -> None:
        """Below somebody's feet."""
        for pose in self._poses:
            if pose["track"] == track:
                joints, size = self._joints(pose), 10 * self._line_px
                x, y = joints[:, 0].min().clip(0), min(joints[:, 1].max(), len(self.image)) - 4
                for shift, colour in ((1, (0, 0, 0)), (0, _colour_of(track))):
                    place = int(x) + shift, int(y) + shift
                    cv2.putText(self.image, text, place, colour, _font(), size)

    def as_url(self, side_px: int = 360) -> str:
        small = _coarse(self.image, side_px)[..., ::-1]
        jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 80))[1]
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg.data).decode()}"

    def _anonymous(self, image: Image) -> Image:
        """All is blurred but the sure limbs of known people: a face may be where none was found."""
        coarse = _coarse(image, _BLURRED_SIDE_PX)
        blurred = cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        sharp, heads = np.zeros(image.shape[:2], np.uint8), []
        for pose in self._poses:
            joints = self._joints(pose).astype(np.int32)
            is_sure = np.greater(pose["confidence"], 0.5)
            torso_px = np.linalg.norm(joints[11:13].mean(axis=0) - joints[23:25].mean(axis=0))
            bones = [joints[[a, b]] for a, b in _BONES if is_sure[a] and is_sure[b]]
            cv2.polylines(sharp, bones, False, (1,), max(1, round(0.4 * torso_px)))
            if is_sure[_TORSO].all():
                cv2.fillConvexPoly(sharp, joints[_TORSO], (1,))
            face = joints[:_FACE_JOINTS]
            radius = max(0.45 * torso_px, np.ptp(face, axis=0).max())
            heads.append((face.mean(axis=0).astype(int).tolist(), round(radius)))
        for centre, radius in heads:
            cv2.circle(sharp, centre, radius, (0,), -1)
            if radius > max(image.shape) / 8:  # so near that the common blur would not do
                cv2.circle(blurred, centre, radius, _DOUBTFUL, -1)
        return np.asarray(cv2.copyTo(image, sharp, blurred))

    def _joints(self, pose: Row) -> Floats:
        return np.asarray(joints_px(pose) * self._scale)

    def _line(self, points: Floats, colour: Sequence[int], width_px: int) -> None:
        cv2.polylines(
            self.image, [points.round().astype(np.int32)], False, colour, width_px, cv2.LINE_AA
        )


@cache
def _font() -> Any:
    return cv2.FontFace("sans")


def _coarse(image: Any, side_px: int) -> Any:
    shrink = min(1, side_px / max(image.shape[:2]))
    size = [max(1, round(shrink * side)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _colour_of(track: int) -> tuple[int, int, int]:
    return _TRACK_COLOURS[track % len(_TRACK_COLOURS)]
