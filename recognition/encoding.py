"""Fisher vectors and k-means histograms, as scikit-learn transformers.

They turn each bag, an array of any number of descriptors, into one row of fixed length. The bags
may come from a generator or lie in mapped files: fitting keeps a sample, and encoding takes a
few thousand descriptors at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import MiniBatchKMeans
from sklearn.utils.validation import check_is_fitted

from features.contract import Floats
from recognition.reservoir import Reservoir

_ROWS_PER_WORD, _MAX_ROWS = 1000, 256_000
_ROWS_AT_ONCE = 2048
_VARIANCE_FLOOR = 1e-3  # of the variance of all descriptors
_LOG_FLOOR = -30  # a smaller posterior counts for nothing, and would slow sums as a denormal


class BagEncoder(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """To encode a bag that comes in pieces, add up their `totals` and `finish` the sum."""

    n_words: int
    max_rows: int | None
    random_state: int | None
    n_features_in_: int

    def fit(self, X: Iterable[ArrayLike], y: Any = None) -> Self:
        reservoir = self.reservoir()
        for bag in X:
            reservoir.add(_as_bag(bag))
        if not len(reservoir):
            raise ValueError("There are no descriptors to fit.")
        rows = _as_numbers(reservoir.rows())
        self.n_features_in_ = rows.shape[1]
        self._learn(rows)
        return self

    def transform(self, X: Iterable[ArrayLike]) -> Floats:
        """A bag with no descriptors gives zeros."""
        encoded = [self.finish(self.totals(bag)) for bag in X]
        return np.reshape(encoded, (len(encoded), self.n_features_out)).astype(np.float32)

    def fit_transform(self, X: Iterable[ArrayLike], y: Any = None) -> Floats:
        if iter(X) is X:
            raise TypeError("A generator can be read only once. Call fit, then transform.")
        return self.fit(X).transform(X)

    def reservoir(self) -> Reservoir:
        """One of the size that `fit` samples."""
        size = self.max_rows or min(_ROWS_PER_WORD * self.n_words, _MAX_ROWS)
        return Reservoir(size, self.random_state)

    @property
    def n_features_out(self) -> int:
        return len(self.finish(self.totals([])))

    def totals(self, bag: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = _as_bag(bag)
        if not len(rows):
            rows = np.empty((0, self.n_features_in_))
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(f"Descriptors have {rows.shape[1]} values, not {self.n_features_in_}.")
        return np.asarray(sum(self._totals(_as_numbers(chunk)) for chunk in _chunks(rows)))

    @abstractmethod
    def finish(self, totals: Floats) -> Floats: ...

    @abstractmethod
    def _learn(self, rows: Floats) -> None: ...

    @abstractmethod
    def _totals(self, rows: Floats) -> Floats: ...

    def _centres(self, rows: Floats) -> Floats:
        """Fewer than `n_words` if there are fewer rows."""
        clusters = MiniBatchKMeans(
            min(self.n_words, len(rows)), compute_labels=False, random_state=self.random_state
        )
        return np.asarray(clusters.fit(rows).cluster_centers_)


class Codebook(BagEncoder):
    """The share of a bag's descriptors that lies nearest to each of `n_words` k-means centres.

    It is fitted on `max_rows` descriptors: by default 1,000 a word, up to 256,000.
    """

    def __init__(
        self, n_words: int = 256, *, max_rows: int | None = None, random_state: int | None = 0
    ) -> None:
        self.n_words = n_words
        self.max_rows = max_rows
        self.random_state = random_state

    def _learn(self, rows: Floats) -> None:
        self.centres_ = self._centres(rows)

    def _totals(self, rows: Floats) -> Floats:
        origin = self.centres_.mean(axis=0)  # far from it, float32 would lose the differences
        centres = self.centres_ - origin
        nearest = ((rows - origin) @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        return np.bincount(nearest, minlength=len(centres)).astype(float)

    def finish(self, totals: Floats) -> Floats:
        return np.asarray(totals / max(totals.sum(), 1))


class FisherVectors(BagEncoder):
    """Improved Fisher vectors: PCA, then a mixture of `n_words` diagonal Gaussians.

    PCA keeps `n_components`, by default half. The result has the gradients of all means, then of
    all deviations, after a signed square root and at unit length. `max_rows` is as in `Codebook`.
    """

    def __init__(
        self,
        n_words: int = 64,
        *,
        n_components: int | None = None,
        whiten: bool = False,
        max_iter: int = 20,
        max_rows: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_words = n_words
        self.n_components = n_components
        self.whiten = whiten
        self.max_iter = max_iter
        self.max_rows = max_rows
        self.random_state = random_state

    def _learn(self, rows: Floats) -> None:
        self.origin_ = rows.mean(axis=0, dtype=float).astype(np.float32)
        centred = rows - self.origin_
        scatter = sum((wide := chunk.astype(float)).T @ wide for chunk in _chunks(centred))
        spreads, axes = np.linalg.eigh(scatter / len(rows))
        kept = np.argsort(-spreads)[: self.n_components or max(rows.shape[1] // 2, 1)]
        spreads = spreads[kept].clip(1e-6 * spreads.max() or 1)
        units = spreads if self.whiten else np.ones(len(kept))
        self.projection_ = (axes[:, kept] / np.sqrt(units)).astype(np.float32)
        self._fit_mixture(centred @ self.projection_, spreads / units)

    def _fit_mixture(self, points: Floats, spreads: Floats) -> None:
        """Expectation-maximisation, on the same sums that encoding takes."""
        self.means_ = self._centres(points).astype(float)
        self.variances_ = np.tile(spreads, (len(self.means_), 1))
        self.weights_ = np.full(len(self.means_), 1 / len(self.means_))
        for _ in range(self.max_iter):
            counts, sums, squares = _split(np.sum([*map(self._moments, _chunks(points))], axis=0))
            # Each word also sees a tenth of an average point, so none can die or collapse.
            counts, squares = counts + 0.1, squares + 0.1 * spreads
            self.weights_, self.means_ = counts[:, 0] / counts.sum(), sums / counts
            self.variances_ = np.maximum(
                squares / counts - self.means_**2, _VARIANCE_FLOOR * spreads
            )

    def _totals(self, rows: Floats) -> Floats:
        return self._moments((rows - self.origin_) @ self.projection_)

    def _moments(self, points: Floats) -> Floats:
        """For each word, the sums of 1, x and x², weighted by its posterior."""
        powers = np.hstack([np.ones((len(points), 1), np.float32), points, points**2])
        pulls = self.means_ / self.variances_
        offsets = np.log(self.weights_) - (np.log(self.variances_) + pulls * self.means_).sum(1) / 2
        terms = np.column_stack([offsets, pulls, -0.5 / self.variances_]).astype(np.float32)
        posteriors = terms @ powers.T
        posteriors -= posteriors.max(axis=0)
        np.exp(posteriors.clip(_LOG_FLOOR, out=posteriors), out=posteriors)
        posteriors /= posteriors.sum(axis=0)
        return np.asarray(posteriors @ powers, float)

    def finish(self, totals: Floats) -> Floats:
        counts, sums, squares = _split(totals)
        means, variances, weights = self.means_, self.variances_, self.weights_[:, None]
        first = (sums - counts * means) / np.sqrt(variances * weights)
        second = (squares - 2 * means * sums + counts * means**2) / variances - counts
        gradients = np.concatenate([first, second / np.sqrt(2 * weights)]).ravel()
        roots = np.sign(gradients) * np.sqrt(np.abs(gradients))
        return np.asarray(roots / (np.linalg.norm(roots) or 1))


def _split(moments: Floats) -> list[Floats]:
    return np.hsplit(moments, [1, (moments.shape[1] + 1) // 2])


def _chunks(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """At least one, which may be empty."""
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def _as_bag(bag: ArrayLike) -> NDArray[Any]:
    rows = np.asarray(bag)
    if rows.dtype == object and rows.size:  # a DataFrame's column of lists
        rows = np.stack(list(rows))
    if rows.ndim != 2 and rows.shape != (0,):
        raise ValueError(f"A bag must be (descriptors, values), not of shape {rows.shape}.")
    return rows


def _as_numbers(rows: NDArray[Any]) -> Floats:
    if rows.dtype.kind == "f" and not np.isfinite(rows).all():
        raise ValueError("Descriptors must be finite.")
    return rows.astype(np.float32)
