"""Gives sightings their tracks, numbered from 0 in order of appearance."""

from itertools import count, groupby

import numpy as np

from features.contract import Floats, Integers
from features.matching import paired_off

_SAME_PERSON_WITHIN = 0.5  # of the body's extent


def follow_ids(times_s: Floats, bodies: Integers, max_gap_s: float) -> Integers:
    """As with videos, somebody who was away for longer than `max_gap_s` gets a new track."""
    tracks, numbers = [], count()
    last: dict[int, tuple[int, float]] = {}
    for body, time_s in zip(bodies.tolist(), times_s.tolist(), strict=True):
        track, seen_s = last.get(body, (0, -np.inf))
        tracks.append(track if time_s - seen_s <= max_gap_s else next(numbers))
        last[body] = tracks[-1], time_s
    return np.array(tracks, int)


def follow_positions(times_s: Floats, joints: Floats, max_gap_s: float) -> Integers:
    """The nearest pairs of a track's last pose and a new one go first, and none is used twice."""
    tracks, numbers = np.full(len(joints), -1), count()
    last: dict[int, int] = {}  # each live track's latest sighting
    for time_s, group in groupby(range(len(joints)), times_s.__getitem__):
        now = list(group)
        last = {track: at for track, at in last.items() if time_s - times_s[at] <= max_gap_s}
        pairs = [(_apart(joints[at], joints[n]), t, n) for t, at in last.items() for n in now]
        for track, new in paired_off(
            each for each in pairs if each[0] < _SAME_PERSON_WITHIN
        ).items():
            tracks[new] = track
        for new in now:
            if tracks[new] < 0:
                tracks[new] = next(numbers)
            last[int(tracks[new])] = new
    return tracks


def _apart(one: Floats, other: Floats) -> float:
    """The median distance of the joints that both have, in extents of the larger body."""
    distances = np.linalg.norm(one - other, axis=1)
    if np.isnan(distances).all():
        return np.inf
    extent = max((np.nanmax(each, 0) - np.nanmin(each, 0)).max() for each in (one, other))
    return float(np.median(distances[~np.isnan(distances)]) / max(extent, 1e-9))
