"""Between images and BlazePose's tensors: finding people, and one person's landmarks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from features.contract import Floats, Image
from features.masks import Mask
from features.pose import networks
from features.pose.layout import CROP_PX, DETECTOR_PX

_JOINTS = 33
STRIP_WIDTHS_PX = (128, 160, CROP_PX)
_ROOM_TO_MOVE_PX = 16  # between the widest joint and the edge of the next frame's strip
_TOO_NEAR_EDGE_PX = 6
_TRUSTED_FROM_TO = 0.4, 0.6
_FLESH = 0.07  # of the crop's side
_WINDOW = np.arange(-3, 4)


def _anchor_centres() -> Floats:
    grids = []
    for cells, anchors_per_cell in ((28, 2), (14, 2), (7, 6)):
        y, x = (np.mgrid[:cells, :cells].reshape(2, -1) + 0.5) * DETECTOR_PX / cells
        grids.append(np.column_stack([x, y]).repeat(anchors_per_cell, axis=0))
    return np.concatenate(grids)


_ANCHORS = _anchor_centres()


class Crop(NamedTuple):
    """A square of the image, turned so that the person in it stands upright."""

    x: float
    y: float
    side: float
    angle: float
    reach_px: float = CROP_PX  # how far sideways the joints went, in the crop's own pixels

    @classmethod
    def around(cls, hips: Floats, top: Floats, reach_px: float = CROP_PX) -> "Crop":
        dx, dy = map(float, top - hips)
        x, y = map(float, hips)
        return cls(x, y, 2.5 * math.hypot(dx, dy), math.atan2(dx, -dy), reach_px)

    @classmethod
    def of_joints(cls, joints: Floats) -> "Crop":
        """Much as the network would place it, from the 33 joints alone."""
        hips, shoulders = joints[23:25].mean(axis=0), joints[11:13].mean(axis=0)
        radius = 1.1 * np.linalg.norm(joints - hips, axis=1).max()
        up = (shoulders - hips) / max(np.linalg.norm(shoulders - hips), 1e-6)
        return cls.around(hips, hips + radius * up)

    def axes(self) -> Floats:
        """Columns: one crop pixel to the right, and one down, in the image."""
        scale = self.side / CROP_PX
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def to_image(self, width_px: int) -> Floats:
        """The affine map from the crop's middle `width_px` columns."""
        axes = self.axes()
        # OpenCV counts from pixel centres, and we from the image's corner.
        origin = (self.x - 0.5, self.y - 0.5) + axes @ (0.5 - width_px / 2, 0.5 - CROP_PX / 2)
        return np.column_stack([axes, origin])

    def cut(self, image: Image, width_px: int) -> Image:
        return np.asarray(
            cv2.warpAffine(
                image,
                self.to_image(width_px),
                (width_px, CROP_PX),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        )


class Landmarks(NamedTuple):
    joints: Floats  # (33, 3) in image pixels; z grows away from the camera, 0 at the hips
    confidence: Floats
    evidence: float  # mean heat-map peak: low where the network imagines a person
    next_crop: Crop

    @property
    def box(self) -> Floats:
        """The top left and bottom right corners, with room for the flesh around the joints."""
        joints, margin = self.joints[:, :2], _FLESH * self.next_crop.side
        return np.array([joints.min(axis=0) - margin, joints.max(axis=0) + margin])


class BlazePose:
    def __init__(self, *, exact: bool, threads: int) -> None:
        self.precision = "f32" if exact else networks.fastest_precision()
        self._widths_px = (CROP_PX,) if exact else STRIP_WIDTHS_PX
        self._threads = threads

    def detect(self, image: Image) -> list[Crop]:
        """A crop for each person, the surest first."""
        size = np.array(image.shape[1::-1])
        shrink = DETECTOR_PX / size.max()
        margin = (DETECTOR_PX - size * shrink) / 2
        to_letterbox = np.column_stack([np.eye(2) * shrink, margin + (shrink - 1) / 2])
        letterbox = cv2.warpAffine(image, to_letterbox, (DETECTOR_PX, DETECTOR_PX))
        offsets, logits = networks.detector(self.precision, self._threads)(np.asarray(letterbox))

        hits = np.flatnonzero(logits[:, 0] > 0)
        hits = hits[np.argsort(-logits[hits, 0])]
        crops = []
        while len(hits):
            centres, sizes = _ANCHORS[hits] + offsets[hits, :2], offsets[hits, 2:4]
            same = _overlap_with_first(centres, sizes) > 0.3
            same[0] = True
            person, hits = hits[same], hits[~same]
            points = offsets[person, 4:8].reshape(-1, 2, 2) + _ANCHORS[person, None]
            mean = np.average(points, axis=0, weights=_sigmoid(logits[person, 0]))
            crops.append(Crop.around(*(mean - margin) / shrink))
        return crops

    def landmarks(self, image: Image, crop: Crop) -> Landmarks | None:
        """The person in `crop`, from the narrowest strip of it that holds them."""
        for width_px in self._widths_px:
            if width_px == CROP_PX or crop.reach_px + _ROOM_TO_MOVE_PX <= width_px / 2:
                found = self._read(image, crop, width_px)
                if not found or found.next_crop.reach_px + _TOO_NEAR_EDGE_PX < width_px / 2:
                    break
        return found

    def _read(self, image: Image, crop: Crop, width_px: int) -> Landmarks | None:
        network = networks.landmarker(width_px, self.precision, self._threads)
        values, presence, heat_maps = network(crop.cut(image, width_px))
        if presence[0] < 0.5:
            return None
        values = values.reshape(-1, 5)
        points, peaks = _refine(values[:, :2], heat_maps)
        points -= CROP_PX / 2
        in_image = points @ crop.axes().T + (crop.x, crop.y)
        depth = values[:_JOINTS, 2] * (crop.side / CROP_PX)
        reach_px = float(np.abs(points[:_JOINTS, 0]).max())
        # The network calls every limb visible that it imagines, but its heat maps know better.
        evidence = float(peaks[:_JOINTS].mean())
        trust = np.interp(np.sqrt(evidence * peaks[:_JOINTS]), _TRUSTED_FROM_TO, (0, 1))
        return Landmarks(
            np.column_stack([in_image[:_JOINTS], depth]),
            trust * _sigmoid(values[:_JOINTS, 3]),
            evidence,
            Crop.around(in_image[_JOINTS], in_image[_JOINTS + 1], reach_px),
        )


def mask_in(image: Image, crop: Crop, masker: networks.Network) -> Mask:
    [logits] = masker(crop.cut(image, CROP_PX))
    placed = cv2.warpAffine(logits, crop.to_image(CROP_PX), image.shape[1::-1], borderValue=-9)
    return np.asarray(placed > 0)


def _refine(points: Floats, heat_maps: Floats) -> tuple[Floats, Floats]:
    """Move each point to the centre of the heat around it, where that heat is sure."""
    cells = len(heat_maps)
    cell_px = CROP_PX / cells
    around = np.floor(points / cell_px).astype(int)[:, :, None] + _WINDOW
    inside = (around >= 0) & (around < cells)
    x, y = around.clip(0, cells - 1).transpose(1, 0, 2)
    heat = _sigmoid(heat_maps[y[:, :, None], x[:, None, :], np.arange(len(x))[:, None, None]])
    heat *= inside[:, 1, :, None] & inside[:, 0, None, :]
    profiles = np.stack([heat.sum(axis=1), heat.sum(axis=2)], axis=1)
    centres = (profiles * around).sum(axis=2) / profiles.sum(axis=2).clip(1e-9) * cell_px
    peaks = heat.max(axis=(1, 2))
    sure = (peaks >= 0.5) & inside[:, :, len(_WINDOW) // 2].all(axis=1)
    return np.where(sure[:, None], centres, points), peaks


def _overlap_with_first(centres: Floats, sizes: Floats) -> Floats:
    low, high = centres - sizes / 2, centres + sizes / 2
    shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
    areas = sizes.prod(axis=1)
    return np.asarray(shared / (areas + areas[0] - shared).clip(1e-9))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
