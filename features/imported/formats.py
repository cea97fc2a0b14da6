"""The formats of skeleton files, and how their names tell them apart."""

import re
from typing import NamedTuple

from features.layouts import KINECT, NTU, UTD, Layout

MOST_BYTES, OVER_THE_LIMIT = 2 * 10**9, "over the limit of 2 GB"


class Format(NamedTuple):
    title: str
    names: str  # a regular expression for its files' names
    layout: Layout | None = None  # a depth camera's, whose joints are in metres
    usual_fps: int | None = None


FORMATS = {
    "openpose": Format("OpenPose", r"(?-i:.*\d_keypoints\.json)"),
    "utd": Format("UTD-MHAD", r".*(?<!_depth)(?<!_inertial)\.mat", UTD, 30),
    "nucla": Format("N-UCLA", r".*(?<!_keypoints)\.json", KINECT),
    "ntu": Format("NTU RGB+D", r".*\.skeleton", NTU, 30),
    "utkinect": Format("UTKinect", r"joints_.*\.txt", KINECT),
    "npz": Format("NumPy", r".*\.npz"),
}
_NAMES = re.compile("|".join(f"(?P<{key}>{each.names})" for key, each in FORMATS.items()), re.I)


def format_of(path: str) -> str | None:
    match = _NAMES.fullmatch(path.rpartition("/")[2])
    return match.lastgroup if match else None
