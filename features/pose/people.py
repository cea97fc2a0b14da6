"""Who is who: sightings are matched to known people by place, size and colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from features.contract import Floats, Image
from features.pose.blazepose import Crop, Landmarks
from features.pose.layout import CROP_PX

# Each of these costs 1 in a match.
_PLACE = 0.5  # of the crop's side, which is about 1.4 body heights
_SIZE = 2.5  # times
_COLOUR = 60  # levels of 255

_CLEAR = 0.55  # evidence: below it, what is taken for a shirt may be a pillow
_MOMENT_S = 0.5
_COASTS_S = 1.5  # somebody out of sight is taken to walk on for this long
_SAME_BODY = 0.06  # of the crop's side, between two sightings' joints


def _cloth_points() -> Floats:
    """Weights of the joints, for twelve points on the torso and twelve on the thighs."""
    weights = np.zeros((2, 12, 33))
    down, across = np.linspace(0.15, 0.75, 12), np.tile([0.25, 0.5, 0.75], 4)
    garments = (([11, 12], [23, 24], across), ([23, 24], [25, 26], np.tile([0, 1], 6)))
    for points, (top, bottom, share) in zip(weights, garments, strict=True):
        sides = np.column_stack([share, 1 - share])
        points[:, top], points[:, bottom] = (1 - down[:, None]) * sides, down[:, None] * sides
    return weights


_CLOTH = _cloth_points()


class Sighting(NamedTuple):
    body: Landmarks
    colours: Floats  # RGB of the shirt, then of the trousers

    @classmethod
    def of(cls, body: Landmarks, image: Image) -> "Sighting":
        x, y = (_CLOTH @ body.joints[:, :2]).astype(int).transpose(2, 0, 1)
        pixels = image[y.clip(0, len(image) - 1), x.clip(0, image.shape[1] - 1)]
        return cls(body, np.sort(pixels, axis=1)[:, 3:-3].mean(axis=1).ravel())


def is_same_body(one: Landmarks, other: Landmarks) -> bool:
    """By head, shoulders and hips. Something faint within another's box is a limb of theirs."""
    faint, plain = sorted((one, other), key=lambda each: each.evidence)
    (low, high), joints = plain.box, faint.joints[:, :2]
    if faint.evidence < _CLEAR and ((low < joints) & (joints < high)).all():
        return True
    middles = (each.joints[[7, 11, 23], :2] + each.joints[[8, 12, 24], :2] for each in (one, other))
    apart = np.linalg.norm(np.subtract(*middles) / 2, axis=1)
    return bool(np.median(apart) < _SAME_BODY * max(one.next_crop.side, other.next_crop.side))


@dataclass(eq=False)
class Person:
    crop: Crop
    seen_s: float
    colours: list[float]
    velocity: tuple[float, float] = (0, 0)  # in pixels a second
    sightings: int = 0
    track: int | None = None  # given with their first row

    def expected(self, time_s: float) -> Crop:
        """Where they would be if they had walked on."""
        gone_s = min(time_s - self.seen_s, _COASTS_S)
        x, y = self.crop.x + gone_s * self.velocity[0], self.crop.y + gone_s * self.velocity[1]
        return self.crop._replace(x=x, y=y, reach_px=CROP_PX)

    def cost(self, seen: Sighting, time_s: float) -> float:
        """Infinite if it cannot be them."""
        crop, guesses = seen.body.next_crop, (self.crop, self.expected(time_s))
        apart = min(math.hypot(crop.x - each.x, crop.y - each.y) for each in guesses)
        place = apart / (_PLACE * max(crop.side, self.crop.side))
        size = abs(math.log(crop.side / self.crop.side, _SIZE))
        colour = float(np.abs(seen.colours - self.colours).mean()) / _COLOUR
        # Lights go on and people turn, so colour alone ends no track that is being followed.
        is_stranger = colour > 0.5 and seen.body.evidence > _CLEAR
        if max(place, size) > 1 or (is_stranger and time_s - self.seen_s > _MOMENT_S):
            return math.inf
        return place + size + colour

    def note(self, seen: Sighting, time_s: float) -> None:
        crop = seen.body.next_crop
        if elapsed_s := time_s - self.seen_s:
            share = min(1, elapsed_s / _MOMENT_S)
            steps = crop.x - self.crop.x, crop.y - self.crop.y
            x, y = (
                v + share * (d / elapsed_s - v) for v, d in zip(self.velocity, steps, strict=True)
            )
            self.velocity = x, y
            if seen.body.evidence > _CLEAR:
                self.colours = (self.colours + share / 4 * (seen.colours - self.colours)).tolist()
        self.crop, self.seen_s = crop, time_s
        self.sightings += 1


def matched(
    people: Sequence[Person], seen: Sequence[Sighting], time_s: float
) -> list[Person | None]:
    """Whose each sighting is, at the least cost in all."""
    costs = np.array([[person.cost(each, time_s) for person in people] for each in seen])
    owners: list[Person | None] = [None] * len(seen)
    pairs = [(0, 0)] * costs.size
    if costs.size > 1:
        from scipy.optimize import linear_sum_assignment  # slow to import, and one person is usual

        pairs = list(zip(*linear_sum_assignment(costs.clip(max=4)), strict=True))
    for sighting, person in pairs:
        if costs[sighting, person] < math.inf:
            owners[sighting] = people[person]
    return owners
