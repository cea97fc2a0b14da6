"""Scores of predicted labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np


def score(true: Sequence[str], predicted: Sequence[str | None]) -> dict[str, Any]:
    """Accuracy, macro averages and the confusion matrix, whose rows are the true classes.

    A sample with no prediction counts as wrong, and stands in no column. 0/0 is 0.
    """
    classes = sorted({*true, *filter(None, predicted)})
    column = {label: number for number, label in enumerate([*classes, None])}
    counts = np.zeros((len(classes), len(column)), int)
    np.add.at(counts, ([column[t] for t in true], [column[p] for p in predicted]), 1)
    right, actual, claimed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[:-1]
    return {
        "samples": len(true),
        "accuracy": float(right.sum() / len(true)),
        "macro_precision": float(np.mean(right / claimed.clip(1))),
        "macro_recall": float(np.mean(right / actual.clip(1))),
        "macro_f1": float(np.mean(2 * right / (actual + claimed))),
        "classes": classes,
        "confusion": counts[:, :-1].tolist(),
        "unanswered": int(counts[:, -1].sum()),
    }


def balanced_accuracy(true: Sequence[str], predicted: Sequence[str | None]) -> float:
    """The mean recall of the true classes, so that a rare class weighs as much as a common one."""
    right = Counter(label for label, answer in zip(true, predicted, strict=True) if label == answer)
    recalls = [right[label] / count for label, count in Counter(true).items()]
    return sum(recalls) / max(len(recalls), 1)
