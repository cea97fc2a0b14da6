"""Facts about trajectories that need nothing compiled."""

STEPS = 15
MAX_DURATION_S = 3
PATCH_PX = 32
TIME_CELLS = 3

HISTOGRAM_BINS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}
SHAPE_UNIT, HISTOGRAM_UNIT = 127, 255  # what is stored for 1
