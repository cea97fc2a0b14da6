"""Lasso + RFE beside scikit-learn's LassoCV and RFE, on a model's own training frames."""

import warnings

import numpy as np
import typer
from common import cpu_timed, report
from sklearn.feature_selection import RFE
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from motionmill import LassoRFE
from pipeline.model import Model
from pipeline.workspace import Workspace


def ours(frames, labels, clips):
    return LassoRFE(64).fit(frames, labels, clips).get_support(indices=True)


def peer(frames, labels, clips):
    """The same grid of α and the same penalty."""
    frames = scale(frames.astype(float))
    folds = list(GroupKFold(5).split(frames, groups=clips))
    lassos = [LassoCV(alphas=16, cv=folds).fit(frames, 1.0 * (labels == c)) for c in set(labels)]
    kept = np.flatnonzero(np.any([lasso.coef_ for lasso in lassos], axis=0))
    regression = LogisticRegression(C=1e3 / len(frames))
    eliminator = RFE(regression, n_features_to_select=64, step=0.1)
    return kept[eliminator.fit(frames[:, kept].astype(np.float32), labels).support_]


def main(store: str) -> None:
    warnings.simplefilter("ignore")
    model = Model.find(Workspace(store).store, None)
    sequences, labels = model.kind.examples(model.side("train"), None)
    clips = np.arange(len(labels)).repeat(16)
    data = sequences[:, 2::4].reshape(len(clips), -1), np.array(labels)[clips], clips
    with threadpool_limits(1):
        (our_s, first), (peer_s, second) = cpu_timed(ours, *data), cpu_timed(peer, *data)
    shared = len(set(first) & set(second))
    report(frames=len(clips), our_s=our_s, peer_s=peer_s, ratio=peer_s / our_s, shared=shared)


if __name__ == "__main__":
    typer.run(main)
