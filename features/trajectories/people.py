"""Where people are, from their rows of `pose`."""

from collections.abc import Sequence

import numpy as np

from features.contract import Floats, Row

_MARGIN = 0.12  # of the longer side: joints lie inside the body, and flow spreads beyond it


def boxes(poses: Sequence[Row]) -> Floats:
    """Left, top, right, bottom and track of each person."""
    found = []
    for pose in poses:
        if pose["track"] is not None:
            joints = np.array([pose["x_px"], pose["y_px"]], float)
            low, high = joints.min(axis=1), joints.max(axis=1)
            margin = _MARGIN * (high - low).max()
            found.append([*low - margin, *high + margin, pose["track"]])
    return np.reshape(found, (-1, 5))


def owners(paths_px: Floats, boxes_by_frame: Sequence[Floats]) -> list[int | None]:
    """For each of (frames, points, 2), the track whose box holds it most often, if any does."""
    every = np.concatenate(boxes_by_frame)
    if not len(every):
        return [None] * paths_px.shape[1]
    places = paths_px.repeat([len(each) for each in boxes_by_frame], axis=0)
    inside = ((every[:, None, :2] <= places) & (places < every[:, None, 2:4])).all(axis=2)
    tracks = np.unique(every[:, 4])
    votes = (tracks[:, None] == every[:, 4]).astype(int) @ inside
    winners = zip(tracks[votes.argmax(axis=0)].tolist(), votes.any(axis=0).tolist(), strict=True)
    return [int(track) if any_votes else None for track, any_votes in winners]
