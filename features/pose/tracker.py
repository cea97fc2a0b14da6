"""Follows one person at a time, and starts a new track when it cannot be the same person."""

import math
from typing import Any

import cv2

from features.contract import Image
from features.pose.blazepose import BlazePose, Crop, Landmarks
from features.pose.layout import CROP_PX

# The networks see people in empty rooms too, but faintly.
_EVIDENCE_TO_START = 0.4
_EVIDENCE_TO_FOLLOW = 0.3
_SAME_PERSON_WITHIN = 0.4  # of the crop's side, which is about 1.4 body heights
_THUMBNAIL_SIZE = (48, 48)
_CHANGE_LEVELS = 10  # of 255, in any cell of the thumbnail
_LOOK_EVERY_S = 1.0


class Tracker:
    def __init__(self, model: BlazePose, max_gap_s: float, state: Any = None) -> None:
        self._model = model
        self._max_gap_s = max_gap_s
        track, seen_s, following, crop = state or (-1, 0, False, None)
        self.track, self._seen_s, self._following = int(track), float(seen_s), bool(following)
        self._crop = Crop(*crop) if crop else None
        self._empty_view: tuple[float, Image] | None = None

    def state(self) -> list[Any]:
        return [self.track, self._seen_s, self._following, self._crop]

    def step(self, image: Image, time_s: float) -> Landmarks | None:
        """The landmarks of `self.track` in this frame, if anybody is found."""
        last = self._crop if time_s - self._seen_s <= self._max_gap_s else None
        found = self._person_in(image, last) if last and self._following else None
        if not found:
            found = self._search(image, time_s, last)
            if found and not (last and _is_near(found.next_crop, last)):
                if found.evidence < _EVIDENCE_TO_START:
                    found = None
                else:
                    self.track += 1
        self._following = found is not None
        if found:
            self._crop, self._seen_s, self._empty_view = found.next_crop, time_s, None
        return found

    def _search(self, image: Image, time_s: float, last: Crop | None) -> Landmarks | None:
        if self._is_still_empty(image, time_s):
            return None
        crops = self._model.detect(image)
        if last:
            # Whoever else is in view waits until this person has been gone for a moment.
            crops = [crop for crop in crops if _is_near(crop, last)] or (
                [] if time_s - self._seen_s < self._max_gap_s / 2 else crops
            )
        for crop in crops[:2]:
            if found := self._person_in(image, crop):
                return found
        # The detector needs a face, so it misses people who have turned away or fallen.
        if last and not self._following:
            return self._person_in(image, last._replace(reach_px=CROP_PX))
        return None

    def _person_in(self, image: Image, crop: Crop) -> Landmarks | None:
        found = self._model.landmarks(image, crop)
        return found if found and found.evidence >= _EVIDENCE_TO_FOLLOW else None

    def _is_still_empty(self, image: Image, time_s: float) -> bool:
        """Whether nothing has changed since a recent search found nobody."""
        # Linear to a whole multiple first: INTER_AREA is several times slower otherwise.
        coarse = cv2.resize(image, (4 * _THUMBNAIL_SIZE[0], 4 * _THUMBNAIL_SIZE[1]))
        view: Any = cv2.resize(coarse, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        if self._empty_view:
            looked_s, empty = self._empty_view
            unchanged = cv2.norm(view, empty, cv2.NORM_INF) < _CHANGE_LEVELS
            if unchanged and time_s - looked_s < _LOOK_EVERY_S:
                return True
        self._empty_view = time_s, view
        return False


def _is_near(crop: Crop, last: Crop) -> bool:
    close = math.hypot(crop.x - last.x, crop.y - last.y) < _SAME_PERSON_WITHIN * last.side
    return close and 0.5 < crop.side / last.side < 2
