"""What every reader of skeleton files gives."""

from typing import NamedTuple

import numpy as np

from features.contract import Floats, Integers

NO_PIXELS_BELOW = 2  # coordinates that all stay under this are in some other unit


class SettingsError(ValueError):
    """The file is sound, but the settings do not fit it, or leave open what it means."""


class Sightings(NamedTuple):
    """A recording's frames, and each body in each of them."""

    frames: Integers  # their numbers, rising
    places: Integers  # of each sighting's frame among `frames`, in order
    bodies: Integers | None  # who each is, if the file says
    joints: Floats  # (sightings, joints, 2 or 3)
    confidence: Floats  # (sightings, joints)
    times_s: Floats | None = None  # of `frames`, if the file says


def of_one_body(joints: Floats, frames: Integers | None = None) -> Sightings:
    if joints.ndim != 3 or joints.shape[2] != 3:
        raise ValueError(f"its joints have the shape {joints.shape}, not frames × joints × 3")
    places = np.arange(len(joints))
    frames = places if frames is None else frames
    return Sightings(frames, places, np.zeros_like(places), joints, np.ones(joints.shape[:2]))
