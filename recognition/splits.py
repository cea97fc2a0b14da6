"""Stratified splits that keep each group of samples, such as one person's, on one side."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from features.contract import Integers

SIDES = ("train", "test", "val")


def codes(values: ArrayLike) -> Integers:
    return np.unique(values, return_inverse=True)[1]


def linked(first: ArrayLike, second: ArrayLike) -> Integers:
    """A group for each sample, such that samples which share either key share the group."""
    from scipy.sparse import coo_array  # every command and worker imports this module
    from scipy.sparse.csgraph import connected_components

    left = codes(first)
    right = codes(second) + left.max() + 1
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(right.max() + 1,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][left])


def deal(
    labels: ArrayLike,
    groups: ArrayLike,
    shares: Sequence[float],
    seed: int,
    dealt: ArrayLike = -1,
) -> Integers:
    """Each sample's part, so that parts get their shares of every class as far as groups allow.

    With too few groups to go round, earlier parts come first. Samples that `dealt` gives a part
    keep it, and draw the rest of their group after them: to the earliest part, if they differ.
    """
    class_of, group_of = codes(labels), codes(groups)
    counts = np.zeros((group_of.max() + 1, class_of.max() + 1))
    np.add.at(counts, (group_of, class_of), 1)
    owed = np.outer(np.divide(shares, sum(shares)), counts.sum(axis=0))

    kept = np.broadcast_to(dealt, group_of.shape)
    part_of = np.full(len(counts), len(shares))
    np.minimum.at(part_of, group_of[kept >= 0], kept[kept >= 0])
    is_new = part_of == len(shares)
    np.subtract.at(owed, part_of[~is_new], counts[~is_new])

    order = np.random.default_rng(seed).permutation(np.flatnonzero(is_new))
    order = order[np.argsort(-counts[order].sum(axis=1), kind="stable")]  # small ones even it out
    empty = [part for part in range(len(shares)) if part not in part_of]
    for position, group in enumerate(order):
        # The part that is owed most of this group's classes; ties go to the one owed most in all.
        part = int((owed @ (counts[group] + 1e-9)).argmax())
        if len(order) - position <= len(empty):
            part = empty[0]
        part_of[group] = part
        owed[part] -= counts[group]
        empty = [each for each in empty if each != part]
    return np.where(kept >= 0, kept, part_of[group_of])


def hold_out(
    labels: ArrayLike, groups: ArrayLike, seed: int, known: Sequence[str | None] = ()
) -> NDArray[np.str_]:
    """`train`, `test` or `val` for each sample, unless it is `known`: 70, 15 and 15 per cent."""
    dealt = [SIDES.index(side) if side else -1 for side in known] or -1
    return np.array(SIDES)[deal(labels, groups, (70, 15, 15), seed, dealt)]


def k_fold(labels: ArrayLike, groups: ArrayLike, folds: int, seed: int) -> Integers:
    return deal(labels, groups, [1] * folds, seed)
