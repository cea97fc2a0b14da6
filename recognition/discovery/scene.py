"""The scene model: a camera's view divided into regions, at three levels."""

from collections.abc import Sequence

import numpy as np

from features.contract import Floats
from recognition.discovery.clusters import best_centres, centres_of
from recognition.discovery.paths import Path

_MOST_ZONES = 12
_POINTS = 2000  # of each person
_LEAST_SPREAD = 0.5  # in torso lengths: no zone is smaller than a body


def learn_scene(people: Sequence[Sequence[Path]], zones: int, seed: int) -> list[Floats]:
    """The regions' centres, from the coarsest level. Zones are numbered from left to right.

    Each person is clustered first, so that one who is filmed for long does not decide alone.
    """
    spread = _LEAST_SPREAD * float(np.median([path.size for own in people for path in own]))
    places = list(map(_stops, people))
    own = [best_centres(points, _MOST_ZONES, spread, seed) for points in places]
    # With few people the second stage has too few points to tell, so the first has a say too.
    usual = int(np.median(list(map(len, own))))
    zones = zones or max(usual, len(best_centres(np.vstack(own), _MOST_ZONES, spread, seed)))
    counts = [max(len(each), zones) if zones > sum(map(len, own)) else len(each) for each in own]
    levels = []
    for times in (1, 2, 3):
        pooled = [centres_of(p, times * n, seed) for p, n in zip(places, counts, strict=True)]
        centres = centres_of(np.vstack(pooled), times * zones, seed)
        levels.append(centres[centres[:, 0].argsort()])
    return levels


def _stops(paths: Sequence[Path]) -> Floats:
    """Where somebody stood still, or the ways between zones would become zones."""
    stops = np.vstack([path.places[path.dwelling] for path in paths])
    points = stops if len(stops) else np.vstack([path.places for path in paths])
    return np.asarray(points[:: len(points) // _POINTS + 1], float)
