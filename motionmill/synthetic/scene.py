"""One take of one activity, which can be seen at any time."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from features.layouts import COCO
from motionmill.synthetic.activities import ACTIVITIES, MOVEMENTS
from motionmill.synthetic.actors import Actor
from motionmill.synthetic.body import body_parts
from motionmill.synthetic.camera import Camera, Floats
from motionmill.synthetic.drawing import paint_colour, paint_depth, project_parts
from motionmill.synthetic.room import render_room
from motionmill.synthetic.skeleton import Skeleton, pose_skeleton


@dataclass(frozen=True)
class Truth:
    """What a synthetic image shows."""

    joints_px: Floats
    """(17, 2) x and y in COCO order, hidden joints included. Left is the person's own."""
    mask: NDArray[np.bool_]
    """(H, W), true on the person."""
    depth_m: NDArray[np.float32]
    """(H, W) along the optical axis: exact for the room, to a body part's radius on the person."""


class Scene:
    """A synthetic actor repeating an activity for ever. `size` is (width, height) in pixels."""

    def __init__(
        self, actor: Actor, activity: str, take: int = 0, size: tuple[int, int] = (320, 240)
    ) -> None:
        if activity not in ACTIVITIES:
            raise ValueError(f"unknown activity {activity!r}; choose from {', '.join(ACTIVITIES)}")
        if min(size) < 1:
            raise ValueError(f"size must be a positive width and height, got {size}")
        self.actor = actor
        self.activity = activity
        self._camera = Camera(*size)
        self._room = render_room(actor.seed, self._camera)
        self._parts = body_parts(actor)

        rng = Random(f"take {actor.seed} {activity} {take}")
        self._start_s = rng.uniform(0, 60)
        self._offset_m = actor.offset_m + rng.uniform(-0.2, 0.2)
        self._distance_m = actor.distance_m + rng.uniform(-0.15, 0.15)
        self._facing_deg = actor.facing_deg + rng.uniform(-12, 12)

    @property
    def background(self) -> NDArray[np.uint8]:
        """The empty room, (H, W, 3) RGB."""
        return self._room.image.copy()

    def image(self, time_s: float) -> NDArray[np.uint8]:
        """(H, W, 3) RGB."""
        image = self.background
        paint_colour(image, project_parts(self._parts, self._skeleton(time_s), self._camera))
        return image

    def truth(self, time_s: float) -> Truth:
        skeleton = self._skeleton(time_s)
        room_m = self._room.depth_m
        person_m = np.full_like(room_m, np.inf)
        paint_depth(person_m, project_parts(self._parts, skeleton, self._camera))
        mask = np.isfinite(person_m)
        # A sole's outline can dip a pixel below the floor, yet it is drawn on top.
        depth_m = np.where(mask, np.minimum(person_m, room_m - 0.001), room_m)
        joints_px = self._camera.project(np.array([skeleton[name] for name in COCO.joints]))
        return Truth(joints_px, mask, depth_m)

    def _skeleton(self, time_s: float) -> Skeleton:
        actor = self.actor
        posture = MOVEMENTS[self.activity](self._start_s + actor.pace * time_s, actor.amplitude)
        posture = replace(
            posture.mirrored() if actor.left_handed else posture,
            offset_m=self._offset_m + posture.offset_m,
            facing_deg=self._facing_deg + posture.facing_deg,
        )
        return pose_skeleton(posture, actor.height_m, self._distance_m)
