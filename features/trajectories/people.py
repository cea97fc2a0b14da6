"""Where people are, from their rows of `pose`."""

from collections.abc import Sequence

import numpy as np

from features.contract import Floats, Row
from features.trajectories.paths import frames_inside

Boxes = dict[int, tuple[float, float, float, float]]  # each track's left, top, right and bottom

_MARGIN = 0.12  # of the longer side: joints lie inside the body, and flow spreads beyond it


def boxes(poses: Sequence[Row]) -> Boxes:
    found = {}
    for pose in poses:
        if pose["track"] is not None:
            joints = np.array([pose["x_px"], pose["y_px"]])
            (left, top), (right, bottom) = joints.min(axis=1).tolist(), joints.max(axis=1).tolist()
            margin = _MARGIN * max(right - left, bottom - top)
            found[pose["track"]] = left - margin, top - margin, right + margin, bottom + margin
    return found


def owners(paths_px: Floats, boxes_by_frame: Sequence[Boxes]) -> list[int | None]:
    """For each path, the track whose box holds it most often, if any does."""
    tracks = sorted({track for each in boxes_by_frame for track in each})
    if not tracks:
        return [None] * paths_px.shape[1]
    every = [
        (*box, tracks.index(track), frame)
        for frame, each in enumerate(boxes_by_frame)
        for track, box in each.items()
    ]
    counts = frames_inside(paths_px, np.array(every), len(tracks)).tolist()
    return [tracks[each.index(max(each))] if any(each) else None for each in counts]
