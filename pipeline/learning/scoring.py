"""A model's answers on samples that it never saw, and their scores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pipeline.kinds.contract import Answer
from pipeline.learning.samples import Sample
from recognition.metrics import roc, score
from recognition.timelines import BACKGROUND, Pair, Span, score_timelines


class Tested(NamedTuple):
    answered: list[tuple[Sample, Answer | None]]
    found: dict[str, list[Span]]  # the timelines of the recordings that are labelled by intervals


def pooled(parts: Sequence[Tested]) -> Tested:
    return Tested(
        [each for part in parts for each in part.answered],
        {recording: spans for part in parts for recording, spans in part.found.items()},
    )


def untrimmed(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    """The recordings that have only intervals among `samples`, and none among `others`."""
    unfit = {each.recording for each in [*others, *(s for s in samples if not s.is_interval)]}
    return [*{s.recording: s.whole() for s in samples if s.recording not in unfit}.values()]


def _paired(samples: Sequence[Sample], found: Mapping[str, Sequence[Span]]) -> list[Pair]:
    """Each person apart where the labels name tracks, or else all together."""
    true: dict[tuple[str, int | None], list[Span]] = {}
    unnamed = {sample.recording for sample in samples if sample.track is None}
    for sample in (each for each in samples if each.recording in found):
        track = None if sample.recording in unnamed else sample.track
        true.setdefault((sample.recording, track), []).append(sample.span)
    return [
        (spans, [each for each in found[recording] if track in (None, each.track)])
        for (recording, track), spans in true.items()
    ]


def scored(tested: Tested) -> dict[str, Any]:
    pairs = _paired([sample for sample, _ in tested.answered], tested.found)
    has_activities = any(span.label != BACKGROUND for true, _ in pairs for span in true)
    timeline = score_timelines(pairs) if has_activities else None
    return _of_samples(tested.answered) | {"timeline": timeline}


def _of_samples(tested: Sequence[tuple[Sample, Answer | None]]) -> dict[str, Any]:
    true = [sample.label for sample, _ in tested]
    predicted = [answer.label if answer else None for _, answer in tested]
    hits: dict[str, list[bool]] = {}
    for (sample, _), label in zip(tested, predicted, strict=True):
        if sample.subject:
            hits.setdefault(sample.subject, []).append(sample.label == label)
    by_subject = {
        subject: {"samples": len(own), "accuracy": sum(own) / len(own)}
        for subject, own in sorted(hits.items())
    }
    curves = roc(true, [answer.chances if answer else {} for _, answer in tested])
    return score(true, predicted) | curves | {"subjects": [*by_subject], "by_subject": by_subject}
