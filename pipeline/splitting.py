"""Gives each sample its side of the split and its fold."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pipeline.errors import UsageError
from pipeline.samples import Sample
from recognition.options import TrainOptions
from recognition.splits import Integers, hold_out, k_fold, linked


def groups_of(samples: Sequence[Sample]) -> Integers:
    """Samples that share a subject or a recording share a group."""
    recordings = [sample.recording for sample in samples]
    return linked([sample.subject or sample.recording for sample in samples], recordings)


def split(samples: Sequence[Sample], options: TrainOptions) -> list[Sample]:
    """Fill in `split`, unless the labels gave it, and `fold`, if folds are asked for."""
    labels = np.array([sample.label for sample in samples])
    if len(set(labels)) < 2:
        raise UsageError("Training needs extracted videos of at least two labels.")
    groups = groups_of(samples)
    unit = "subjects" if samples[0].subject else "recordings"

    if samples[0].split:
        _check_given_split(samples, options)
        sides = np.array([sample.split for sample in samples])
    elif options.folds:
        sides = np.full(len(samples), "train")
    elif len(set(groups)) < 2:
        raise UsageError(f"Testing needs at least two {unit}, or a split column in the labels.")
    else:
        sides = hold_out(labels, groups, options.seed)

    folds = np.full(len(samples), None)
    if options.folds:
        inside = sides != "test"
        if not 2 <= options.folds <= (available := len(set(groups[inside]))):
            raise UsageError(f"Folds must be at least 2 and at most the {available} {unit}.")
        folds[inside] = k_fold(labels[inside], groups[inside], options.folds, options.seed).tolist()
    return [
        sample._replace(split=str(side), fold=fold)
        for sample, side, fold in zip(samples, sides, folds, strict=True)
    ]


def _check_given_split(samples: Sequence[Sample], options: TrainOptions) -> None:
    for side in ("train",) if options.folds else ("train", "test"):
        if not any(sample.split == side for sample in samples):
            raise UsageError(f"The labels have a split column, but no extracted video in {side}.")
    side_of: dict[str, str | None] = {}
    by_recording: dict[str, list[Sample]] = {}
    for sample in samples:
        by_recording.setdefault(sample.recording, []).append(sample)
        if sample.subject and side_of.setdefault(sample.subject, sample.split) != sample.split:
            raise UsageError(
                f"Subject {sample.subject!r} is in both {side_of[sample.subject]} and "
                f"{sample.split}, which inflates scores. If the protocol wants that, as one by "
                "camera does, give no subjects."
            )
    for together in by_recording.values():
        for a, b in combinations(together, 2) if len({s.split for s in together}) > 1 else ():
            if a.split != b.split and a.start_s < b.end_s and b.start_s < a.end_s:
                raise UsageError(f"The same moments of {a.video!r} are in {a.split} and {b.split}.")
