"""Stratified splits that keep each group of samples, such as one person's, on one side."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Integers = NDArray[np.intp]


def codes(values: ArrayLike) -> Integers:
    return np.unique(values, return_inverse=True)[1]


def linked(first: ArrayLike, second: ArrayLike) -> Integers:
    """A group for each sample, such that samples which share either key share the group."""
    left = codes(first)
    right = codes(second) + left.max() + 1
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(right.max() + 1,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][left])


def deal(labels: ArrayLike, groups: ArrayLike, shares: Sequence[float], seed: int) -> Integers:
    """Each sample's part, so that parts get their shares of every class as far as groups allow.

    With too few groups to go round, earlier parts come first.
    """
    class_of, group_of = codes(labels), codes(groups)
    counts = np.zeros((group_of.max() + 1, class_of.max() + 1))
    np.add.at(counts, (group_of, class_of), 1)
    owed = np.outer(np.divide(shares, sum(shares)), counts.sum(axis=0))

    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-counts[order].sum(axis=1), kind="stable")]  # small ones even it out
    part_of = np.empty(len(counts), np.intp)
    empty = list(range(len(shares)))
    for position, group in enumerate(order):
        # The part that is owed most of this group's classes; ties go to the one owed most in all.
        part = int((owed @ (counts[group] + 1e-9)).argmax())
        if len(order) - position <= len(empty):
            part = empty[0]
        part_of[group] = part
        owed[part] -= counts[group]
        empty = [each for each in empty if each != part]
    return part_of[group_of]


def hold_out(labels: ArrayLike, groups: ArrayLike, seed: int) -> NDArray[np.str_]:
    """`train`, `val` or `test` for each sample: 70, 15 and 15 per cent."""
    return np.array(["train", "test", "val"])[deal(labels, groups, (70, 15, 15), seed)]


def k_fold(labels: ArrayLike, groups: ArrayLike, folds: int, seed: int) -> Integers:
    return deal(labels, groups, [1] * folds, seed)
