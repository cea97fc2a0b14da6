"""Follows everybody in view: forwards, and backwards from where they were found."""

from collections import deque
from collections.abc import Sequence
from dataclasses import astuple
from itertools import islice
from typing import Any, NamedTuple

from features.contract import Frame, Image
from features.pose import PoseOptions
from features.pose.blazepose import BlazePose, Crop, Landmarks
from features.pose.people import Person, Sighting, is_same_body, matched
from features.pose.search import Search, without

_EVIDENCE_TO_FOLLOW = 0.3
_PLAIN = 0.45  # evidence that no empty place gives
_FEWEST_SIGHTINGS = 3
_MOST_MISSES = 3  # frames in a row, going backwards


class _Moment(NamedTuple):
    frame: Frame
    bodies: dict[Person, Landmarks]


class Tracker:
    """`see` each frame, and `settle` the oldest once enough have come after it."""

    def __init__(self, model: BlazePose, options: PoseOptions, state: Any = None) -> None:
        self._model, self._options, self._search = model, options, Search(model)
        tracks, frames, last_s, people = state or (0, 0, 0, [])
        self._tracks, self._frames, self._last_s = int(tracks), int(frames), float(last_s)
        self._people = [Person(Crop(*crop), *rest) for crop, *rest in people]
        self._open: deque[_Moment] = deque()

    def state(self) -> list[Any]:
        return [self._tracks, self._frames, self._last_s, list(map(astuple, self._people))]

    def see(self, frame: Frame) -> None:
        image, time_s, last_s = frame.image, frame.time_s, self._last_s
        self._people = [p for p in self._people if time_s - p.seen_s <= self._options.max_gap_s]
        seen = [Sighting.of(body, image) for body in self._bodies(image, time_s)]
        self._open.append(now := _Moment(frame, {}))
        for sighting, person in zip(seen, matched(self._people, seen, time_s), strict=True):
            if person is None:
                person = Person(sighting.body.next_crop, time_s, sighting.colours.tolist())
                self._people.append(person)
            if person.seen_s != last_s:
                self._go_back(person, sighting.body.next_crop)
            person.note(sighting, time_s)
            now.bodies[person] = sighting.body
        self._frames, self._last_s = self._frames + 1, time_s

    def settle(self) -> list[tuple[int, Landmarks]]:
        """The oldest open frame's tracks. They are numbered as they first appear, from the left."""
        bodies, settled = self._open.popleft().bodies, []
        for person in sorted(bodies, key=lambda each: bodies[each].next_crop.x):
            if person.sightings >= min(_FEWEST_SIGHTINGS, self._frames):
                if person.track is None:
                    person.track, self._tracks = self._tracks, self._tracks + 1
                settled.append((person.track, bodies[person]))
        return sorted(settled, key=lambda each: each[0])

    def _bodies(self, image: Image, time_s: float) -> list[Landmarks]:
        followed = {
            person: body
            for person in self._people
            if person.seen_s == self._last_s and (body := self._model.landmarks(image, person.crop))
        }
        found: list[Landmarks] = []
        lost = list(self._people)
        for person, body in sorted(followed.items(), key=lambda each: -each[1].evidence):
            if _is_new(body, found, _EVIDENCE_TO_FOLLOW):
                found.append(body)
                lost.remove(person)
        for person in lost:
            for crop in (person.expected(time_s), person.crop):
                if body := self._another(image, crop, found, _EVIDENCE_TO_FOLLOW):
                    found.append(body)
                    break
        for crop, least_evidence in self._search.leads(image, time_s, found):
            if len(found) >= self._options.max_people:
                break
            if body := self._another(image, crop, found, least_evidence):
                found.append(body)
        return found

    def _go_back(self, person: Person, crop: Crop) -> None:
        """Through the open frames that lack them. Following is easier than finding."""
        misses = 0
        unconfirmed = []  # faint poses may be of the floor that the person had yet to step on
        for frame, bodies in islice(reversed(self._open), 1, None):
            if person in bodies or misses > _MOST_MISSES:
                break
            body = self._another(frame.image, crop, [*bodies.values()], _EVIDENCE_TO_FOLLOW)
            misses = 0 if body else misses + 1
            if body:
                crop = body.next_crop
                unconfirmed.append((bodies, body))
            if body and body.evidence >= _PLAIN:
                person.sightings += len(unconfirmed)
                while unconfirmed:
                    bodies, body = unconfirmed.pop()
                    bodies[person] = body

    def _another(
        self, image: Image, crop: Crop, others: Sequence[Landmarks], least_evidence: float
    ) -> Landmarks | None:
        """Somebody in `crop` who is none of `others`."""
        if others:  # what is left around somebody painted out looks faintly human
            least_evidence = max(least_evidence, _PLAIN)
        painted = without(image, others)
        body = self._model.landmarks(painted, crop)
        if body and _EVIDENCE_TO_FOLLOW <= body.evidence < least_evidence:
            body = self._model.landmarks(painted, body.next_crop)  # a guessed crop fits badly
        return body if body and _is_new(body, others, least_evidence) else None


def _is_new(body: Landmarks, others: Sequence[Landmarks], least_evidence: float) -> bool:
    return body.evidence >= least_evidence and not any(is_same_body(body, each) for each in others)
