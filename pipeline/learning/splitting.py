"""Gives each sample its side of the split and its fold."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, compress

import numpy as np

from features.contract import Integers
from pipeline.errors import UsageError, some
from pipeline.learning.protocols import under_protocol
from pipeline.learning.samples import Matched, Sample
from recognition.options import TrainOptions
from recognition.splits import SIDES, hold_out, k_fold, linked
from recognition.timelines import BACKGROUND

Sides = dict[str, dict[str, str]]  # "subjects", "their_recordings" or "recordings" → name → side
Update = Callable[[Callable[[Sides | None], Sides]], Sides]  # changes the store's, and gives them


def groups_of(samples: Sequence[Sample]) -> Integers:
    """Samples that share a subject or a recording share a group."""
    recordings = [sample.recording for sample in samples]
    return linked([sample.subject or sample.recording for sample in samples], recordings)


def split(
    matched: Matched, options: TrainOptions, update: Update, needs_val: bool = False
) -> list[Sample]:
    """Fill in `split`, unless the labels gave it, and `fold`, if folds are asked for."""
    samples = _split(matched, options, update, needs_val)
    if len(learned := _learned([s for s in samples if s.split == "train"], options)) < 2:
        raise UsageError(
            f"With some held out for testing, only {some(sorted(learned))} is left to train on. "
            "Label each activity in more subjects or videos."
        )
    return samples


def _learned(samples: Sequence[Sample], options: TrainOptions) -> set[str]:
    has_background = options.background and any(sample.is_interval for sample in samples)
    return {sample.label for sample in samples} | ({BACKGROUND} if has_background else set())


def _split(
    matched: Matched, options: TrainOptions, update: Update, needs_val: bool
) -> list[Sample]:
    samples = matched.samples
    labels = np.array([sample.label for sample in samples])
    if len(_learned(samples, options)) < 2:
        raise UsageError("Training needs extracted videos of at least two labels.")
    groups = groups_of(samples)
    unit = "subjects" if samples[0].subject else "recordings"

    if options.test and options.protocol not in ("cross-subject", "cross-view"):
        raise UsageError("--test needs --protocol cross-subject or cross-view.")
    if options.protocol == "loso":
        if samples[0].split or options.folds or not samples[0].subject or len(set(groups)) < 2:
            raise UsageError("loso needs at least two subjects, and neither split nor --folds.")
        return [
            s._replace(split="train", fold=int(n)) for s, n in zip(samples, groups, strict=True)
        ]
    if options.protocol != "stored":
        samples = under_protocol(samples, groups, options)
    if samples[0].split:
        _check_given_split(samples, options)
        sides = np.array([sample.split for sample in samples], object)
        if needs_val and "val" not in sides:
            trained = list(compress(samples, sides == "train"))
            stored = update(partial(_grown, trained, options.seed))
            sides[sides == "train"] = [
                "val" if _side(each, stored) == "val" else "train" for each in trained
            ]
    elif options.folds:
        sides = np.full(len(samples), "train")
    elif len(set(groups)) < 2:
        raise UsageError(f"Testing needs at least two {unit}, or a split column in the labels.")
    else:
        return _on_stored_sides(matched, update(partial(_grown, samples, options.seed)))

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


def _grown(samples: Sequence[Sample], seed: int, before: Sides | None) -> Sides:
    """`before`, with a side for each new subject and recording."""
    keys = "subjects", "their_recordings", "recordings"
    grown = {key: dict(before[key] if before else {}) for key in keys}
    dealt = hold_out(
        [sample.label for sample in samples],
        groups_of(samples),
        seed,
        [_side(sample, grown) for sample in samples],
    )
    for side in SIDES:  # whoever was trained on at all stays in training
        for sample in compress(samples, dealt == side):
            if sample.subject:
                grown["subjects"].setdefault(sample.subject, side)
            key = "their_recordings" if sample.subject else "recordings"
            grown[key].setdefault(sample.recording, side)
    return grown


def _side(sample: Sample, sides: Sides) -> str | None:
    """A renamed subject is known by their recordings.

    Sides that were dealt without subjects bind no subject: nearly all would be in training.
    """
    by_recording = sides["their_recordings"].get(sample.recording)
    if sample.subject:
        return sides["subjects"].get(sample.subject, by_recording)
    return sides["recordings"].get(sample.recording, by_recording)


def _on_stored_sides(matched: Matched, sides: Sides) -> list[Sample]:
    samples = [each._replace(split=_side(each, sides)) for each in matched.samples]
    side_of: dict[str, str] = {}
    for side in SIDES:
        side_of = {s.recording: side for s in samples if s.split == side} | side_of
    for sample in samples:
        if sample.split != (side := side_of[sample.recording]):
            matched.left_out[sample.video] = (
                f"the rows of {sample.subject}, who is in {sample.split}: it also shows a subject "
                f"in {side}"
            )
    for side in ("train", "test"):
        if side not in side_of.values():
            raise UsageError(
                f"The store keeps each subject's side of the split, and these labels have nobody "
                f"in {side}. Label more subjects, give a split column, or use --folds."
            )
    # They stay known, or their time would be learned as background.
    return [s if s.split == side_of[s.recording] else s._replace(split="unused") for s in samples]


def _check_given_split(samples: Sequence[Sample], options: TrainOptions) -> None:
    for side in ("train",) if options.folds else ("train", "test"):
        if not any(sample.split == side for sample in samples):
            raise UsageError(f"The labels have a split column, but no extracted video in {side}.")
    side_of: dict[str | None, str | None] = {}
    by_recording: dict[str, list[Sample]] = {}
    for sample in samples:
        by_recording.setdefault(sample.recording, []).append(sample)
        is_own = sample.subject and options.protocol != "cross-view"
        if is_own and side_of.setdefault(sample.subject, sample.split) != sample.split:
            raise UsageError(
                f"Subject {sample.subject!r} is in both {side_of[sample.subject]} and "
                f"{sample.split}, which inflates scores. To split by camera, drop the split "
                "column and use --protocol cross-view."
            )
    for together in by_recording.values():
        for a, b in combinations(together, 2) if len({s.split for s in together}) > 1 else ():
            if a.split != b.split and a.overlaps(b):
                raise UsageError(f"The same moments of {a.video!r} are in {a.split} and {b.split}.")
