"""Labelled stretches of time: made from windows' chances, and scored against true ones."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from features.contract import Floats
from features.skeleton import at_times

BACKGROUND = "background"

_LEAST = 1e-6
_DOUBT, _OVER_CHANCE = 0.3, 1.5  # a model with no background must beat both
_COVERED = 0.8
_IOU_THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
_SWITCH_COST = 2.0  # in log chances: what a change of label must gain


class Span(NamedTuple):
    track: int | None
    start_s: float
    end_s: float
    label: str
    score: float = 1


Pair = tuple[Sequence[Span], Sequence[Span]]  # a recording's true spans, and those found


class Course(NamedTuple):
    """One person's chances over time."""

    times_s: Floats
    chances: Floats  # (times, classes)
    classes: list[str]

    def sharpened(self, stretches: Sequence["Course"]) -> "Course":
        """The geometric mean with finer, overlapping courses, at their pace."""
        # The longest, since one that a gap has cut short has as many steps as the others.
        step_s = max(np.diff(each.times_s[:2]).item() for each in stretches)
        times_s = np.arange(stretches[0].times_s[0], stretches[-1].times_s[-1], step_s)
        coarse = at_times(times_s, self.times_s, np.log(self.chances.clip(_LEAST)))
        fine, weights = 1e-6 * coarse, np.full_like(coarse, 1e-6)
        columns = [self.classes.index(c) for c in stretches[0].classes if c in self.classes]
        theirs = np.isin(stretches[0].classes, self.classes)
        for own_s, chances, _ in stretches:
            rows = slice(*times_s.searchsorted(own_s[[0, -1]]))
            # A stretch sees little of what comes before and after its ends.
            weight = step_s + np.abs(times_s[rows, None] - own_s[[0, -1]]).min(
                axis=1, keepdims=True
            )
            logs = at_times(times_s[rows], own_s, np.log(chances[:, theirs].clip(_LEAST)))
            fine[rows, columns] += weight * logs
            weights[rows, columns] += weight
        chances = np.exp((coarse + fine / weights) / 2)
        return Course(times_s, chances / chances.sum(axis=1, keepdims=True), self.classes)

    def spans(self, track: int, start_s: float, end_s: float) -> list[Span]:
        """Each time speaks for what is nearest to it."""
        times_s, chances, classes = self
        if len(times_s) > 1 and BACKGROUND not in classes:
            doubt = max(_DOUBT, _OVER_CHANCE / len(classes))
            classes = [*classes, BACKGROUND]
            chances = np.pad(chances, ((0, 0), (0, 1)), constant_values=doubt)
        edges_s = np.array([start_s, *(times_s[1:] + times_s[:-1]) / 2, end_s])
        return smoothed(track, edges_s, chances, classes)


def smoothed(track: int, edges_s: Floats, chances: Floats, classes: Sequence[str]) -> list[Span]:
    """The likeliest labels of the steps between `edges_s`, when each change has a cost."""
    totals = np.log(chances.clip(_LEAST))
    for step in range(1, len(totals)):
        totals[step] += np.maximum(totals[step - 1] - totals[step - 1].max(), -_SWITCH_COST)
    path = totals.argmax(axis=1)
    for step in reversed(range(len(totals) - 1)):
        if totals[step, path[step + 1]] >= totals[step, path[step]] - _SWITCH_COST:
            path[step] = path[step + 1]
    cuts = [0, *np.flatnonzero(np.diff(path)) + 1, len(path)]
    edges, scores = edges_s.tolist(), chances[np.arange(len(path)), path]
    return [
        Span(track, edges[a], edges[b], classes[path[a]], float(scores[a:b].mean()))
        for a, b in pairwise(cuts)
    ]


def shared_s(one: Span, other: Span) -> float:
    return max(0, min(one.end_s, other.end_s) - max(one.start_s, other.start_s))


def score_timelines(pairs: Sequence[Pair]) -> dict[str, Any]:
    """Means over the true classes. The background is not one of them. 0/0 is 0."""
    classes = sorted({span.label for true, _ in pairs for span in true} - {BACKGROUND})
    by_class, right_s, true_s = {}, 0.0, 0.0
    for label in classes:
        own = [tuple([s for s in spans if s.label == label] for spans in pair) for pair in pairs]
        true, found = (sum(_length_s(pair[side]) for pair in own) for side in (0, 1))
        either = sum(_length_s([*pair[0], *pair[1]]) for pair in own)
        both = true + found - either
        right_s, true_s = right_s + both, true_s + true
        count, hits = sum(len(pair[0]) for pair in own), _hits(own, None)
        by_class[label] = {
            "interval_precision": sum(hits) / max(len(hits), 1),
            "interval_recall": sum(hits) / count,
            "interval_f": 2 * sum(hits) / (len(hits) + count),
            "frame_f": 2 * both / (true + found),
            "frame_iou": both / either,
            **{f"map_{t}": _average_precision(_hits(own, t), count) for t in _IOU_THRESHOLDS},
        }
    names = next(iter(by_class.values()), ())
    means = {name: float(np.mean([own[name] for own in by_class.values()])) for name in names}
    accuracy = right_s / true_s if true_s else 0
    return {"frame_accuracy": accuracy, **means, "by_class": by_class}


def _length_s(spans: Sequence[Span]) -> float:
    """Of their union."""
    length_s, reached_s = 0.0, -np.inf
    for start_s, end_s in sorted(span[1:3] for span in spans):
        length_s += max(0, end_s - max(start_s, reached_s))
        reached_s = max(reached_s, end_s)
    return float(length_s)


def _hits(pairs: Sequence[tuple[list[Span], ...]], least_iou: float | None) -> list[bool]:
    """Whether each found span, from the surest, takes a true one: by IoU, or by covering it."""

    def fit(found: Span, true: Span) -> float:
        shared, length_s = shared_s(found, true), true.end_s - true.start_s
        if least_iou is None:
            return round(shared / length_s - _COVERED, 9)
        return shared / (length_s + found.end_s - found.start_s - shared) - least_iou + 1e-9

    hits = []
    for true, found in pairs:
        free = list(true)
        for span in sorted(found, key=lambda each: -each.score):
            fits = [fit(span, each) for each in free]
            hits.append((-span.score, is_hit := bool(max(fits, default=0) > 0)))
            if is_hit:
                del free[int(np.argmax(fits))]
    return [is_hit for _, is_hit in sorted(hits)]


def _average_precision(hits: Sequence[bool], count: int) -> float:
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precisions[::-1])[::-1] @ np.array(hits) / count)
