"""What was learned of one camera's view: its zones, and the activities in each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats, Integers
from recognition.bags import Piece, encode, fit_encoders, load_encoders, save_encoders
from recognition.discovery.clusters import best_centres, nearest
from recognition.discovery.events import Event, Visit, events
from recognition.discovery.hierarchy import Node, likeness, merged
from recognition.discovery.paths import STEP_S
from recognition.encoding import BagEncoder, Codebook, FisherVectors
from recognition.options import TrainOptions
from recognition.packing import flat, nested
from recognition.splits import codes
from recognition.svm import linear_svm
from recognition.timelines import BACKGROUND, Span, shared_s

_WORDS = 10  # with more, people's own habits look like different activities
_LEAST_SPREAD = 0.25  # of encodings, which have unit length
_LEVELS = 3
_BAG = "local"


class Stay(NamedTuple):
    """The part of a visit from the person's first stop to their last, with its descriptors."""

    visit: Visit
    bag: NDArray[Any]
    truth: Sequence[Span] = ()  # of its person, if any are labelled

    def overlaps_s(self) -> Counter[str]:
        """With each true label; the rest is background."""
        own = Span(None, self.visit.path.times_s[0], self.visit.end_s, "")
        shared: Any = Counter()
        for span in self.truth:
            shared[span.label] += shared_s(own, span)
        shared[BACKGROUND] += own.end_s - own.start_s - shared.total() if self.truth else 0
        return +shared  # type: ignore[no-any-return]


@dataclass
class Activity:
    name: str
    zone: int
    label: str  # the name, until the user or their labels give a better one
    tree: Node
    typical: int  # which of the training stays shows it best


def stop_of(visit: Visit, min_dwell_s: float) -> Visit | None:
    """None for somebody who only passes through."""
    rows = np.flatnonzero(visit.path.dwelling)
    if len(rows) * STEP_S < max(min_dwell_s, STEP_S):
        return None
    path = visit.path.part(slice(rows[0], rows[-1] + 1))
    return Visit(visit.zone, path, min(path.times_s[-1] + STEP_S, visit.end_s))


@dataclass
class Room:
    levels: list[Floats]
    options: TrainOptions
    activities: list[Activity] = field(default_factory=list)
    encoders: dict[str, BagEncoder] = field(default_factory=dict)  # none if nobody ever moved
    # For each zone, a row for each of its activities: a mean encoding, or an SVM's weights.
    matchers: dict[str, Floats] = field(default_factory=dict)

    def learn(self, stays: Sequence[Stay], suffix: str) -> None:
        pieces = (Piece(0, _BAG, stay.bag) for stay in stays if len(stay.bag))
        self.encoders = fit_encoders(pieces, {_BAG: self._encoder()})
        for zone in sorted({stay.visit.zone for stay in stays}):
            numbers = [number for number, stay in enumerate(stays) if stay.visit.zone == zone]
            own = [stays[number] for number in numbers]
            vectors = self._encoded(own)
            groups = self._groups(own, vectors)
            means = np.array([vectors[groups == n].mean(axis=0) for n in range(groups.max() + 1)])
            means /= np.linalg.norm(means, axis=1, keepdims=True)
            self.matchers[str(zone)] = np.pad(means, ((0, 0), (0, 1)))
            if self.options.variant == "hybrid" and len(means) > 1:
                self.matchers[str(zone)] = linear_svm(vectors, groups, self.options.svm_cost)
            for group, mean in enumerate(means):
                members = np.flatnonzero(groups == group)
                name = f"activity {group + 1} in zone {zone + 1}{suffix}"
                # A row of the correspondence matrix.
                overlaps_s = sum((own[n].overlaps_s() for n in members), Counter[str]())
                label = max(overlaps_s, key=overlaps_s.__getitem__, default=name)
                tree = merged([self._event(own[n].visit) for n in members])
                typical = numbers[members[(vectors[members] @ mean).argmax()]]
                self.activities.append(Activity(name, zone, label, tree, int(typical)))

    def recognise(self, stay: Stay) -> tuple[str, float]:
        """The label, and how well the stay fits its model, from 0 to 1."""
        zone, variant = stay.visit.zone, self.options.variant
        candidates = [each for each in self.activities if each.zone == zone]
        if not candidates:
            return BACKGROUND, 0
        matches = self.matchers[str(zone)] @ np.append(self._encoded([stay])[0], 1)
        is_nearest = (np.arange(len(matches)) == matches.argmax()) | (variant == "global")
        seen = merged([self._event(stay.visit)])
        scores = [
            likeness(a.tree, seen, near) for a, near in zip(candidates, is_nearest, strict=True)
        ]
        best = int(np.argmax(scores if variant in ("paper", "global") else matches))
        return candidates[best].label, float(scores[best] / _LEVELS)

    def save(self) -> tuple[dict[str, NDArray[Any]], Any]:
        arrays, encoders = save_encoders(self.encoders)
        levels = {str(number): centres for number, centres in enumerate(self.levels)}
        about = {"encoders": encoders, "activities": list(map(vars, self.activities))}
        return flat({"encoders": arrays, "levels": levels, "matchers": self.matchers}), about

    @classmethod
    def load(cls, saved: Mapping[str, NDArray[Any]], about: Any, options: TrainOptions) -> Self:
        arrays = nested(saved)
        return cls(
            [arrays["levels"][str(number)] for number in range(_LEVELS)],
            options,
            [Activity(**each) for each in about["activities"]],
            load_encoders(arrays.get("encoders", {}), about["encoders"]),
            arrays.get("matchers", {}),
        )

    def _encoder(self) -> BagEncoder:
        is_fisher = self.options.encoding == "fisher" and self.options.local != "pose"
        return (FisherVectors if is_fisher else Codebook)(_WORDS, random_state=self.options.seed)

    def _encoded(self, stays: Sequence[Stay]) -> Floats:
        """The product of two is their Bhattacharyya coefficient, or their cosine."""
        if not self.encoders:
            return np.ones((len(stays), 1))
        pieces = (Piece(n, _BAG, stay.bag) for n, stay in enumerate(stays) if len(stay.bag))
        return encode(pieces, len(stays), self.encoders)

    def _groups(self, stays: Sequence[Stay], vectors: Floats) -> Integers:
        if self.options.variant == "hybrid":
            overlaps_s = (stay.overlaps_s() for stay in stays)
            return codes([max(each, key=each.__getitem__, default="") for each in overlaps_s])
        left, lengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
        plane = (left * lengths)[:, :2].astype(float)
        most, seed = self.options.activities, self.options.seed
        return codes(nearest(plane, best_centres(plane, most, _LEAST_SPREAD, seed)))

    def _event(self, visit: Visit) -> Event:
        times_s = visit.path.times_s
        finer = events(times_s, visit.path.places, self.levels[1:], self.options.min_visit_s)
        return Event(f"stay {visit.zone}", visit.end_s - times_s[0], finer)
