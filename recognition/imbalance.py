"""How much a rare class counts."""

import numpy as np

from features.contract import Floats, Integers


def class_weights(targets: Integers, balance: float) -> Floats:
    """At a balance of 1 all classes weigh the same in sum; at 0 all samples do. They average 1."""
    weights = np.bincount(targets).clip(1) ** -float(balance)
    return np.asarray(weights / weights[targets].mean(), np.float32)


def rare_first(targets: Integers, count: int, seed: int) -> Integers:
    """The places of up to `count` samples at random, thinning only the commonest classes."""
    ranks = np.zeros(len(targets))
    for target, size in enumerate(np.bincount(targets)):
        ranks[targets == target] = np.random.default_rng(seed).permutation(size)
    return np.sort(np.argsort(ranks, kind="stable")[:count])
