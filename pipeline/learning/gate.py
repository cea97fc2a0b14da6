"""Decides whether a candidate replaces the model in service. Test subjects have no say."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.errors import some
from pipeline.learning.model import Model, recordings_in
from pipeline.learning.samples import Sample
from recognition.metrics import balanced_accuracy


class Verdict(NamedTuple):
    model: str  # the one to serve from now on
    reason: str


def judge(candidates: Sequence[Model], serving: Model | None, tolerance: float) -> Verdict:
    """The candidates try in order of their own validation scores."""
    ranked = sorted(candidates, key=lambda model: -_score(model, model.side("val")))
    if serving is None:
        return Verdict(ranked[0].name, "the first model")
    refusals = []
    for candidate in ranked:
        passed, why = _compare(candidate, serving, tolerance)
        if passed:
            return Verdict(candidate.name, why)
        refusals.append(f"kept against {candidate.name}, which {why}")
    return Verdict(serving.name, "; ".join(refusals))


def _compare(candidate: Model, serving: Model, tolerance: float) -> tuple[bool, str]:
    if candidate.name == serving.name:
        return True, "was in service already"
    if candidate.is_unlabelled:
        if serving.classes or "names" in serving.description:
            return False, "would lose the names of the activities"
        return True, "was discovered in the latest recordings"
    if serving.is_unlabelled and not (serving.classes or "names" in serving.description):
        return True, "is the first with labels"
    if lost := serving.classes - candidate.classes:
        return False, f"no longer knows {some(sorted(lost))}"
    # A new class would always count for the candidate, and hide a loss on the others.
    readable = recordings_in(serving.sources)
    fair = [
        sample
        for sample in serving.new_among(candidate.side("val"), {"train"})
        if sample.label in serving.classes and sample.recording in readable
    ]
    if not fair:
        return False, "has no validation sample that both can read and neither was trained on"
    new, old = _score(candidate, fair), _score(serving, fair)
    return round(old - new, 9) <= tolerance, (
        f"scored {new:.1%} against {old:.1%} for {serving.name} on {len(fair)} validation samples, "
        f"with a tolerance of {tolerance:.1%}"
    )


def _score(model: Model, samples: Sequence[Sample]) -> float:
    predicted = [answer.label if answer else None for answer in model.answers(samples)]
    return balanced_accuracy([sample.label for sample in samples], predicted)
