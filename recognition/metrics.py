"""Scores of predicted labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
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
    measures = {"precision": right / claimed.clip(1), "recall": right / actual.clip(1)}
    measures["f1"] = 2 * right / (actual + claimed)
    return {
        "samples": len(true),
        "accuracy": float(right.sum() / len(true)),
        **{f"macro_{name}": float(each.mean()) for name, each in measures.items()},
        "by_class": {
            label: {"samples": int(actual[n])} | {k: float(v[n]) for k, v in measures.items()}
            for n, label in enumerate(classes)
        },
        "classes": classes,
        "confusion": counts[:, :-1].tolist(),
        "unanswered": int(counts[:, -1].sum()),
    }


def roc(true: Sequence[str], chances: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Each true class against the rest: its curve's corners, and the area. One class has none."""
    from sklearn.metrics import auc, roc_curve

    curves = {}
    for label in classes if len(classes := sorted(set(true))) > 1 else ():
        scores = [each.get(label, 0) for each in chances]
        false_share, true_share, _ = roc_curve([each == label for each in true], scores)
        curves[label] = {
            "auc": float(auc(false_share, true_share)),
            "false_positive_rate": false_share.round(4).tolist(),
            "true_positive_rate": true_share.round(4).tolist(),
        }
    areas = [curve["auc"] for curve in curves.values()]
    return {"macro_auc": float(np.mean(areas)) if areas else None, "roc": curves}


def balanced_accuracy(true: Sequence[str], predicted: Sequence[str | None]) -> float:
    """The mean recall of the true classes, so that a rare class weighs as much as a common one."""
    right = Counter(label for label, answer in zip(true, predicted, strict=True) if label == answer)
    recalls = [right[label] / count for label, count in Counter(true).items()]
    return sum(recalls) / max(len(recalls), 1)
