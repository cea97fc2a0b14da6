"""Long synthetic recordings of one room, in which an actor walks between three zones."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from motionmill.synthetic.activities import MOVEMENTS
from motionmill.synthetic.actors import Actor
from motionmill.synthetic.body import body_parts
from motionmill.synthetic.camera import Camera
from motionmill.synthetic.dataset import write_if_changed, write_video
from motionmill.synthetic.drawing import paint_colour, project_parts
from motionmill.synthetic.room import render_room
from motionmill.synthetic.skeleton import Skeleton, pose_skeleton

# Metres from the middle, and what is done there. The way between the outer two crosses the third.
ZONES = {-1.6: ("wave", "drink"), 0.0: ("squat",), 1.6: ("bow", "jumping_jacks")}
_DISTANCE_M, _SPEED_M_PER_S = 4.6, 0.9
_STAY_S = 6, 12


class Step(NamedTuple):
    start_s: float
    end_s: float
    activity: str
    from_m: float
    to_m: float


class Routine:
    def __init__(self, actor: Actor, stays: int, size: tuple[int, int] = (320, 240)) -> None:
        self._actor, self._camera, self._parts = actor, Camera(*size), body_parts(actor)
        rng, zone = Random(f"routine {actor.seed}"), None
        self._distance_m = _DISTANCE_M + rng.uniform(-0.2, 0.2)
        self.steps: list[Step] = []
        for _ in range(stays):
            zone = rng.choice([each for each in ZONES if each != zone])
            place_m = zone + rng.uniform(-0.2, 0.2)
            if self.steps:
                from_m = self.steps[-1].to_m
                self._add(
                    abs(place_m - from_m) / _SPEED_M_PER_S / actor.pace, "walk", from_m, place_m
                )
            self._add(rng.uniform(*_STAY_S), rng.choice(ZONES[zone]), place_m, place_m)

    @property
    def length_s(self) -> float:
        return self.steps[-1].end_s if self.steps else 0

    def skeleton(self, time_s: float) -> Skeleton:
        actor = self._actor
        step = self.steps[bisect(self.steps, time_s, key=lambda each: each.start_s) - 1]
        done = (time_s - step.start_s) / (step.end_s - step.start_s)
        posture = MOVEMENTS[step.activity](actor.pace * (time_s - step.start_s), actor.amplitude)
        way_m = step.to_m - step.from_m
        posture = replace(
            posture.mirrored() if actor.left_handed else posture,
            offset_m=step.from_m + done * way_m,
            facing_deg=math.copysign(50, way_m) if way_m else actor.facing_deg,
        )
        return pose_skeleton(posture, actor.height_m, self._distance_m)

    def image(self, time_s: float) -> NDArray[np.uint8]:
        image = render_room(0, self._camera).image.copy()
        paint_colour(image, project_parts(self._parts, self.skeleton(time_s), self._camera))
        return image

    def _add(self, duration_s: float, activity: str, from_m: float, to_m: float) -> None:
        self.steps.append(Step(self.length_s, self.length_s + duration_s, activity, from_m, to_m))


def render_routines(
    folder: Path,
    seeds: Iterable[int],
    stays: int = 8,
    fps: float = 5,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write `videos/actor01.mp4` and so on, and return the path of their intervals' labels."""
    rows, actors = ["video,label,subject,start_s,end_s"], list(map(Actor.random, seeds))
    for done, actor in enumerate(actors, start=1):
        routine, subject = Routine(actor, stays), f"actor{actor.seed:02d}"
        if not (path := folder / f"videos/{subject}.mp4").exists():
            write_video(path, map(routine.image, np.arange(0, routine.length_s, 1 / fps)), fps)
        for start_s, end_s, activity, *_ in routine.steps[::2]:
            rows.append(f"{path.name},{activity},{subject},{start_s:.2f},{end_s:.2f}")
        if progress:
            progress(done, len(actors))
    write_if_changed(folder / "labels.csv", "\n".join([*rows, ""]))
    return folder / "labels.csv"
