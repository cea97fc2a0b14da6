"""The hierarchical activity model: a tree of what usually happens within an activity."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import exp
from typing import TypedDict

import numpy as np

from recognition.discovery.events import Event


class Node(TypedDict):
    count: int
    duration_s: list[float]  # mean and variance; of a child, that is its timelapse
    mixtures: dict[str, list[float]]  # mean and variance of each kind's share of the children
    children: dict[str, "Node"]


def merged(instances: Sequence[Event]) -> Node:
    """Of events of one kind."""
    by_kind = defaultdict(list)
    for child in (child for each in instances for child in each.children):
        by_kind[child.kind].append(child)
    counts = [Counter(child.kind for child in each.children) for each in instances if each.children]
    return {
        "count": len(instances),
        "duration_s": _gaussian([each.duration_s for each in instances]),
        "mixtures": {k: _gaussian([own[k] / own.total() for own in counts]) for k in by_kind},
        "children": {kind: merged(own) for kind, own in by_kind.items()},
    }


def likeness(model: Node, seen: Node, is_nearest: bool = True) -> float:
    """Up to 1 for each level. `is_nearest` is what the descriptors say, and counts at the root."""
    mean_s, variance = model["duration_s"]
    deviation_s = max(variance**0.5, 1, 0.1 * mean_s)
    below = sum(
        model["mixtures"][kind][0] * likeness(child, seen["children"][kind])
        for kind, child in model["children"].items()
        if kind in seen["children"]
    )
    return is_nearest * exp(-abs(seen["duration_s"][0] - mean_s) / deviation_s) + below


def _gaussian(values: Sequence[float]) -> list[float]:
    return [float(np.mean(values)), float(np.var(values))]
