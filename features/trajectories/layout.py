"""Facts about trajectories that need nothing compiled."""

from typing import Literal

STEPS = 15
PATCH_PX = 32
TIME_CELLS = 3

# Each descriptor's width, and the integer that is stored for 1.
Descriptor = Literal["shape", "hog", "hof", "mbhx", "mbhy"]
HISTOGRAM_BINS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}
SHAPE_UNIT = 127
HISTOGRAM_UNIT = 255
