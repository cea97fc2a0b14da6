"""A model's answers on samples that it never saw, and their scores."""

from collections.abc import Sequence
from typing import Any

from pipeline.kinds.contract import Answer
from pipeline.samples import Sample
from recognition.metrics import roc, score

Tested = Sequence[tuple[Sample, Answer | None]]


def scored(tested: Tested) -> dict[str, Any]:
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
