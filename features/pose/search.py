"""Where to look for people whom nobody follows yet, and how seldom that will do."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from features.contract import Image
from features.pose.blazepose import BlazePose, Crop, Landmarks

_SWEEP_EVERY_S, _SWEEP_EMPTY_EVERY_S = 10, 3
_GLANCE_EVERY_S = 0.4
_CELL_PX = 8
_CHANGE_LEVELS = 16  # of 255, in a cell's mean
_FEWEST_CELLS = 8
_MOST_AT_ONCE = 3
# The networks see people in empty rooms too, but faintly. A face is evidence of its own.
_EVIDENCE_WITH_FACE, _EVIDENCE_WITHOUT = 0.45, 0.6
_LIMBS = [[11, 13], [13, 19], [12, 14], [14, 20], [23, 25], [25, 31], [24, 26], [26, 32]]
_LIMB_WIDTH, _HEAD_RADIUS = 0.06, 0.07  # of the crop's side
_GREY = (128, 128, 128)


class Lead(NamedTuple):
    crop: Crop
    least_evidence: float


def without(image: Image, bodies: Sequence[Landmarks]) -> Image:
    """With these people painted out, since the networks go to whoever is plainest."""
    painted = image.copy() if bodies else image
    for body in bodies:
        joints, side = body.joints[:, :2].round().astype(np.int32), body.next_crop.side
        torso, width = joints[[11, 12, 24, 23]], math.ceil(_LIMB_WIDTH * side)
        cv2.fillConvexPoly(painted, torso, _GREY)
        cv2.polylines(painted, [torso, *joints[_LIMBS]], True, _GREY, width)
        head = joints[7:9].mean(axis=0).astype(int).tolist()
        cv2.circle(painted, head, math.ceil(_HEAD_RADIUS * side), _GREY, -1)
    return painted


class Search:
    """Sweeps the whole picture now and then, and between sweeps looks only at what moves."""

    def __init__(self, model: BlazePose) -> None:
        self._model = model
        self._swept_s = self._glanced_s = -math.inf
        self._before: tuple[Any, Sequence[Landmarks]] | None = None

    def leads(self, image: Image, time_s: float, found: Sequence[Landmarks]) -> Iterator[Lead]:
        """The caller adds to `found` as the leads bear fruit."""
        height, width = image.shape[:2]
        if time_s - self._swept_s >= (_SWEEP_EVERY_S if found else _SWEEP_EMPTY_EVERY_S):
            self._swept_s = time_s
            yield from self._faces(image, found, 0, 0, max(width, height))
            side = min(width, height)
            tiles = math.ceil(max(width, height) / side - 0.15)
            for at in np.linspace(0, 1, tiles) if tiles > 1 else ():
                yield from self._faces(
                    image, found, at * (width - side), at * (height - side), side
                )
        if time_s - self._glanced_s >= _GLANCE_EVERY_S:
            self._glanced_s = time_s
            for left, top, across, down in self._moving(image, found):
                x, y, size, count = left + across / 2, top + down / 2, max(across, down), len(found)
                side = max(2 * size, min(width, height) / 2)
                yield from self._faces(image, found, x - side / 2, y - side / 2, side)
                if len(found) == count:  # the detector misses people who have turned away
                    yield Lead(Crop(x, y, 1.4 * size, 0), _EVIDENCE_WITHOUT)

    def _faces(
        self, image: Image, found: Sequence[Landmarks], left: float, top: float, side: float
    ) -> Iterator[Lead]:
        left, top = max(0, round(left)), max(0, round(top))
        count = -1
        while count < (count := len(found)):  # with one person gone, another may show
            square = without(image, found)[top : top + round(side), left : left + round(side)]
            for crop in self._model.detect(square)[:_MOST_AT_ONCE]:
                yield Lead(crop._replace(x=crop.x + left, y=crop.y + top), _EVIDENCE_WITH_FACE)

    def _moving(self, image: Image, found: Sequence[Landmarks]) -> list[list[int]]:
        """The largest boxes that have changed since the last glance, away from known people."""
        cells = [max(1, side // _CELL_PX) for side in image.shape[1::-1]]
        # Linear to a whole multiple first: INTER_AREA is several times slower otherwise.
        coarse = cv2.resize(image, (4 * cells[0], 4 * cells[1]))
        view = cv2.resize(coarse, cells, interpolation=cv2.INTER_AREA)
        (before, known), self._before = self._before or (view, ()), (view, tuple(found))
        changed = (cv2.absdiff(view, before).max(axis=2) > _CHANGE_LEVELS).astype(np.uint8)
        for body in (*known, *found):
            low, high = (body.box // _CELL_PX).astype(int).tolist()
            cv2.rectangle(changed, low, high, (0,), -1)
        joined = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
        blobs = sorted(
            cv2.connectedComponentsWithStats(joined)[2][1:].tolist(), key=lambda b: -b[4]
        )
        large = (box for *box, area in blobs[:2] if area >= _FEWEST_CELLS)
        return [[_CELL_PX * each for each in box] for box in large]
