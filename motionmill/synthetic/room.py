"""An empty synthetic room: a wall with pictures and a plank floor."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from motionmill.synthetic.actors import random_colour
from motionmill.synthetic.camera import CAMERA_HEIGHT_M, Camera, Floats


@dataclass(frozen=True)
class Room:
    """The arrays are read-only, because scenes share them."""

    image: NDArray[np.uint8]
    depth_m: NDArray[np.float32]


@lru_cache(maxsize=4)
def render_room(seed: int, camera: Camera) -> Room:
    rng = Random(f"room {seed}")
    wall_depth_m = rng.uniform(5.4, 6.4)
    right, up = camera.rays()
    depth_m = CAMERA_HEIGHT_M / np.maximum(-up, CAMERA_HEIGHT_M / wall_depth_m)
    x_m, y_m = right * depth_m, CAMERA_HEIGHT_M + up * depth_m

    on_floor = y_m < 1e-6
    colours = np.where(on_floor[..., None], _floor(rng, x_m), _wall(rng, x_m, y_m))
    # Optical flow needs texture everywhere. Height plus depth unfolds floor and wall into a sheet.
    colours *= _grain(rng, x_m, y_m + depth_m)[..., None]
    room = Room(colours.clip(0, 255).astype(np.uint8), depth_m.astype(np.float32))
    room.image.flags.writeable = room.depth_m.flags.writeable = False
    return room


def _wall(rng: Random, x_m: Floats, y_m: Floats) -> Floats:
    colours = np.empty((*x_m.shape, 3))
    colours[:] = random_colour(rng, saturation=(0.04, 0.18), value=(0.72, 0.88))
    colours[y_m < 0.12] = (232, 230, 224)
    for slot_m in (-2.4, -1.3, 1.3, 2.4):
        beyond_edge_m = np.maximum(
            abs(x_m - slot_m - rng.uniform(-0.15, 0.15)) - rng.uniform(0.2, 0.38),
            abs(y_m - rng.uniform(1.4, 2.1)) - rng.uniform(0.2, 0.45),
        )
        colours[beyond_edge_m < 0] = (84, 68, 56)
        colours[beyond_edge_m < -0.04] = random_colour(rng, (0.15, 0.45), (0.55, 0.9))
    return colours


def _floor(rng: Random, x_m: Floats) -> Floats:
    colour = np.array(random_colour(rng, saturation=(0.1, 0.3), value=(0.55, 0.7)))
    plank_tones = np.array([rng.uniform(0.88, 1.1) for _ in range(32)])
    planks = np.floor(x_m / 0.22).astype(int)
    colours: Floats = plank_tones.take(planks, mode="wrap")[..., None] * colour
    return colours


def _grain(rng: Random, across_m: Floats, along_m: Floats) -> Floats:
    """Brightness factors around 1, in blotches of three sizes."""
    noise = np.frombuffer(rng.randbytes(128 * 128), np.uint8).reshape(128, 128) / 255 - 0.5
    grain = np.ones_like(across_m)
    for blotch_m in (0.05, 0.15, 0.6):
        columns, rows = (np.array([across_m, along_m]) / blotch_m).astype(np.float32)
        grain += 0.1 * cv2.remap(noise, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return grain
