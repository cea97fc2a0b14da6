"""Cuts a path into stays in regions and changes between them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from features.contract import Floats, Integers
from recognition.discovery.clusters import nearest
from recognition.discovery.paths import STEP_S, Path


class Event(NamedTuple):
    kind: str  # "stay 1", or "change 1 2"
    duration_s: float
    children: Sequence["Event"] = ()


class Visit(NamedTuple):
    zone: int
    path: Path
    end_s: float


def stays(times_s: Floats, regions: Integers, min_visit_s: float) -> list[tuple[int, slice]]:
    """Each stay's region and rows. A shorter visit is jitter, and joins the stay before it."""
    starts = np.flatnonzero(np.diff(regions, prepend=-1))
    lasts = np.append(starts[1:], len(regions)) - 1
    starts = starts[(starts == 0) | (times_s[lasts] - times_s[starts] >= min_visit_s - 1e-9)]
    starts = starts[np.diff(regions[starts], prepend=-1) != 0]
    return [(int(regions[a]), slice(a, b)) for a, b in pairwise([*starts, len(regions)])]


def events(
    times_s: Floats, places: Floats, levels: Sequence[Floats], min_visit_s: float
) -> list[Event]:
    """Those of the first level, each with those of the finer levels inside it."""
    if not levels:
        return []
    own = stays(times_s, nearest(places, levels[0]), min_visit_s)
    found = [Event(f"change {one} {other}", STEP_S) for (one, _), (other, _) in pairwise(own)]
    for region, rows in own:
        finer = events(times_s[rows], places[rows], levels[1:], min_visit_s)
        found.append(Event(f"stay {region}", float(np.ptp(times_s[rows])) + STEP_S, finer))
    return found


class Visits:
    """One person's visits to the zones, each as soon as the next is confirmed.

    It gives the same visits however the path is cut into pieces.
    """

    def __init__(self, zones: Floats, min_visit_s: float) -> None:
        self._zones, self._min_visit_s = zones, min_visit_s
        self._open: Visit | None = None

    def push(self, piece: Path) -> list[Visit]:
        if self._open:
            piece = Path(*map(np.concatenate, zip(self._open.path, piece, strict=True)))
        if not len((path := piece.thinned()).times_s):
            return []
        found = stays(path.times_s, nearest(path.places, self._zones), self._min_visit_s)
        edges_s = np.append(path.times_s, path.times_s[-1] + STEP_S)
        *ended, self._open = (Visit(n, path.part(rows), edges_s[rows.stop]) for n, rows in found)
        return ended

    def finish(self) -> list[Visit]:
        last, self._open = self._open, None
        return [last] if last else []
