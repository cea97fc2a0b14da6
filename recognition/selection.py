"""Lasso + RFE as a scikit-learn selector."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from features.contract import Floats, Integers
from recognition.options import TrainOptions
from recognition.splits import codes, k_fold

_ALPHAS = np.geomspace(1, 1e-3, 16)  # shares of the smallest α that keeps nothing
_FRAMES_PER_SAMPLE = 16  # neighbours add time and nothing else


class LassoRFE(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that a Lasso uses for any class, then thins them by elimination.

    α is chosen for each one-hot class by `cv`-fold cross-validation over `groups`. Each round of
    elimination refits a logistic regression and drops the weakest `step` of what remains.
    """

    def __init__(
        self,
        n_features_to_select: int = 64,
        *,
        cv: int = 5,
        step: float = 0.1,
        penalty: float = 1e-3,
        random_state: int = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.cv = cv
        self.step = step
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows that share a value of `groups`, such as a clip's frames, stay in one fold."""
        values, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        kept = np.flatnonzero(np.ptp(values, axis=0) > 0)
        if not len(kept):
            raise ValueError("Every column is constant.")
        values = values[:, kept]
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        classes = codes(y)
        groups = np.arange(len(values)) if groups is None else groups

        folds = k_fold(classes, groups, self.cv, self.random_state)
        self.alphas_, weights = lasso_cv(values, np.eye(classes.max() + 1)[classes], folds)
        used = weights.any(axis=1) if weights.any() else np.ones(len(kept), bool)
        self.lasso_support_ = np.isin(np.arange(self.n_features_in_), kept[used])

        survivors, strengths = self._eliminate(values[:, used].astype(np.float32), classes)
        self.importances_ = np.zeros(self.n_features_in_)
        self.importances_[kept[used][survivors]] = strengths
        self.support_ = np.isin(np.arange(self.n_features_in_), kept[used][survivors])
        return self

    def _eliminate(self, values: Floats, classes: Integers) -> tuple[Integers, Floats]:
        survivors = np.arange(values.shape[1])
        weights: Floats = np.zeros((len(survivors) + 1, classes.max() + 1))
        while True:
            weights = logistic_regression(values[:, survivors], classes, self.penalty, weights)
            strengths = np.linalg.norm(weights[:-1], axis=1)
            if (excess := len(survivors) - self.n_features_to_select) <= 0:
                return survivors, strengths
            drop = min(excess, max(1, int(self.step * len(survivors))))
            stay = np.sort(np.argsort(strengths, kind="stable")[drop:])
            survivors, weights = survivors[stay], weights[[*stay, -1]]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def select_features(
    sequences: Floats, labels: ArrayLike, options: TrainOptions
) -> tuple[list[int], Floats]:
    """Sorted columns of (samples, steps, columns) and their importances, from labelled frames."""
    stride = max(1, sequences.shape[1] // _FRAMES_PER_SAMPLE)
    frames = sequences[:, stride // 2 :: stride]
    clips = np.arange(len(frames)).repeat(frames.shape[1])
    selector = LassoRFE(options.features, random_state=options.seed)
    selector.fit(frames.reshape(len(clips), -1), np.asarray(labels)[clips], groups=clips)
    return selector.get_support(indices=True).tolist(), selector.importances_[selector.support_]


def lasso_cv(values: Floats, targets: Floats, folds: Integers) -> tuple[Floats, Floats]:
    """Each target's best α, and the weights (features, targets) that it gives.

    The rows are passed over once: every fit and every fold's error needs only their moments.
    """
    width = values.shape[1]
    rows = np.column_stack([values, targets, np.ones(len(values))])
    moments = [(part := rows[folds == fold]).T @ part for fold in np.unique(folds)]
    total = np.sum(moments, axis=0)

    def centred(moment: Floats, like: Floats) -> Floats:
        shift = np.column_stack([np.eye(len(like) - 1), -like[-1, :-1] / like[-1, -1]])
        return np.asarray(shift @ moment @ shift.T / like[-1, -1])

    overall = centred(total, total)
    grid = np.outer(_ALPHAS, np.abs(overall[:width, width:]).max(axis=0).clip(1e-12))
    errors = np.zeros(grid.size)
    for moment in moments if len(moments) > 1 else []:
        seen, unseen = (centred(each, total - moment) for each in (total - moment, moment))
        wanted, held_out = (np.tile(each[:width, width:], len(grid)) for each in (seen, unseen))
        weights = lasso(seen[:width, :width], wanted, grid.ravel())
        errors += (weights * (unseen[:width, :width] @ weights - 2 * held_out)).sum(axis=0)
    alphas = grid[errors.reshape(grid.shape).argmin(axis=0), np.arange(grid.shape[1])]
    return alphas, lasso(overall[:width, :width], overall[:width, width:], alphas, 1e-6)


def lasso(gram: Floats, correlations: Floats, alphas: Floats, tolerance: float = 1e-3) -> Floats:
    """Minimises wᵀGw/2 - cᵀw + α|w| for all columns c at once, by ADMM.

    Coordinate descent crawls on pose features, which are nearly collinear.
    """
    eigenvalues, basis = np.linalg.eigh(gram)
    stiffness = 8 * alphas
    inverse = 1 / (eigenvalues.clip(0)[:, None] + stiffness)
    sparse, dual = np.zeros_like(correlations), np.zeros_like(correlations)
    for _ in range(5000):
        smooth = basis @ (inverse * (basis.T @ (correlations + stiffness * (sparse - dual))))
        relaxed = 1.7 * smooth - 0.7 * sparse + dual
        dual = relaxed.clip(-alphas / stiffness, alphas / stiffness)
        sparse, before = relaxed - dual, sparse
        if max(np.abs(sparse - before).max(), np.abs(sparse - smooth).max()) < tolerance:
            break
    return sparse


def logistic_regression(
    values: Floats, classes: Integers, penalty: float, start: Floats | None = None
) -> Floats:
    """Weights (features + 1, classes), intercepts last, for mean log loss + penalty·|w|²/2."""
    rows = np.vstack([values.T, np.ones(len(values), values.dtype)])
    chosen = classes, np.arange(len(classes))
    ridge = np.append(np.full(values.shape[1], penalty), 0)[:, None]
    # In whitened coordinates L-BFGS takes tens of steps, not hundreds.
    curvature = rows @ rows.T / (len(values) * (classes.max() + 1)) + np.diag(ridge[:, 0])
    root = np.linalg.cholesky(curvature).T
    unwhiten = np.linalg.inv(root)

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = unwhiten @ flat.reshape(len(rows), -1)
        log_chances = log_softmax(weights.T.astype(rows.dtype) @ rows, axis=0)
        loss = (ridge * weights**2).sum() / 2 - log_chances[chosen].mean(dtype=float)
        residuals = np.exp(log_chances)
        residuals[chosen] -= 1
        gradient = rows @ residuals.T / len(values) + ridge * weights
        return loss, (unwhiten.T @ gradient).ravel()

    start = np.zeros((len(rows), classes.max() + 1)) if start is None else start
    options = {"gtol": 5e-4, "maxiter": 200}
    best = minimize(objective, (root @ start).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(unwhiten @ best.x.reshape(start.shape))
