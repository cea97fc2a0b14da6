"""Recognises activities as poses arrive. A stored recording goes through it too."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from recognition.discovery.events import Visit, Visits
from recognition.discovery.paths import Path
from recognition.discovery.room import Room, Stay, stop_of
from recognition.timelines import BACKGROUND, Span

Describer = Callable[[int, Sequence[Visit]], list[NDArray[Any]]]  # of one track's visits


def postures(track: int, visits: Sequence[Visit]) -> list[NDArray[Any]]:
    return [visit.path.postures() for visit in visits]


class Recogniser:
    """Each person's spans tile their time in view. They come when a change of zone is confirmed."""

    def __init__(self, room: Room, describe: Describer = postures) -> None:
        self._room, self._describe = room, describe
        self._people: dict[int, Visits] = {}
        self._told_s: dict[int, float] = {}  # up to when each person's spans have been given

    def push(self, track: int, piece: Path) -> list[Span]:
        new = Visits(self._room.levels[0], self._room.options.min_visit_s)
        return self._spans(track, self._people.setdefault(track, new).push(piece))

    def leave(self, track: int) -> list[Span]:
        """The rest of somebody who will not be seen again."""
        last = self._people.pop(track).finish()
        spans = self._spans(track, last)
        for visit in last:
            spans += _background(track, self._told_s.pop(track), visit.end_s)
        return spans

    def finish(self) -> list[Span]:
        return [span for track in list(self._people) for span in self.leave(track)]

    def _spans(self, track: int, visits: Sequence[Visit]) -> list[Span]:
        """A walk is one background, whichever zones it crosses."""
        if visits:
            self._told_s.setdefault(track, float(visits[0].path.times_s[0]))
        stops = [s for each in visits if (s := stop_of(each, self._room.options.min_dwell_s))]
        spans = []
        for stop, bag in zip(stops, self._describe(track, stops) if stops else (), strict=True):
            label, score = self._room.recognise(Stay(stop, bag))
            if label != BACKGROUND:
                start_s, end_s = float(stop.path.times_s[0]), float(stop.end_s)
                spans += _background(track, self._told_s[track], start_s)
                spans.append(Span(track, start_s, end_s, label, score))
                self._told_s[track] = end_s
        return spans


def _background(track: int, start_s: float, end_s: float) -> list[Span]:
    return [Span(track, start_s, float(end_s), BACKGROUND)] if end_s - start_s > 1e-6 else []
