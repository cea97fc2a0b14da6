"""A ridge classifier for long vectors of few samples, with its held-out scores at little cost."""

from typing import NamedTuple

import numpy as np

from features.contract import Floats, Integers

_PENALTY = 0.3  # for vectors of unit length


class Ridge(NamedTuple):
    mean: Floats
    scale: Floats
    weights: Floats  # (features, classes)

    def margins(self, vectors: Floats) -> Floats:
        return np.asarray(_unit((vectors - self.mean) * self.scale) @ self.weights)


def fit_ridge(
    vectors: Floats, wanted: Floats, importance: Floats, folds: Integers, *, standardise: bool
) -> tuple[Ridge, Floats]:
    """Also each row's margins by a fit without its fold. `wanted` is one-hot, less its mean."""
    mean, scale = vectors.mean(axis=0), np.ones(vectors.shape[1], np.float32)
    if standardise:
        deviation = vectors.std(axis=0)
        scale = (deviation > 1e-5) / deviation.clip(1e-5)
    unit = _unit((vectors - mean) * scale)
    products = (unit @ unit.T).astype(float)

    def duals(rows: Integers) -> Floats:
        system = products[np.ix_(rows, rows)] + np.diag(_PENALTY / importance[rows])
        return np.linalg.solve(system, wanted[rows])

    held_out = np.zeros_like(wanted)
    for fold in np.unique(folds):
        seen = np.flatnonzero(folds != fold)
        held_out[folds == fold] = products[np.ix_(folds == fold, seen)] @ duals(seen)
    return Ridge(mean, scale, unit.T @ duals(np.arange(len(unit))).astype(np.float32)), held_out


def _unit(vectors: Floats) -> Floats:
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return vectors
