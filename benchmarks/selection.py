"""Lasso + RFE beside scikit-learn's LassoCV and RFE, on 50,000 frames of a store's pose features.

Each selection is judged by a logistic regression on the frames of subjects that it did not see.
"""

import warnings

import numpy as np
import pandas as pd
import typer
from common import cpu_timed, report
from sklearn.feature_selection import RFE
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from threadpoolctl import threadpool_limits

import motionmill
from features.pose_features import NAMES
from features.skeleton import at_times

FRAMES = 50_000


def ours(frames, labels, clips):
    return motionmill.LassoRFE(64).fit(frames, labels, clips).get_support(indices=True)


def peer(frames, labels, clips):
    """The same grid of α and the same penalty."""
    frames = scale(frames.astype(float))
    folds = list(GroupKFold(5).split(frames, groups=clips))
    lassos = [LassoCV(alphas=16, cv=folds).fit(frames, 1.0 * (labels == c)) for c in set(labels)]
    kept = np.flatnonzero(np.any([lasso.coef_ for lasso in lassos], axis=0))
    regression = LogisticRegression(C=1e3 / len(frames))
    eliminator = RFE(regression, n_features_to_select=64, step=0.1)
    return kept[eliminator.fit(frames[:, kept].astype(np.float32), labels).support_]


def frames_of(rows: pd.DataFrame):
    """The same number of each clip, by interpolation: frames, labels and clips."""
    clips = [own for _, own in rows.groupby("video")]
    steps = -(-FRAMES // len(clips))
    frames = [
        at_times(np.linspace(*times_s[[0, -1]], steps), times_s, own[NAMES].to_numpy(np.float32))
        for own in clips
        for times_s in [own["time_s"].to_numpy()]
    ]
    labels = np.repeat([own["label"].iloc[0] for own in clips], steps)
    return np.vstack(frames)[:FRAMES], labels[:FRAMES], np.arange(FRAMES) // steps


def main(labels: str, store: str) -> None:
    warnings.simplefilter("ignore")
    rows = motionmill.open_store(store).read("pose_features").dropna(subset="track")
    rows = rows.merge(pd.read_csv(labels, dtype=str), on="video")
    is_test = rows["subject"].isin(sorted(set(rows["subject"]))[::4])
    training, test = frames_of(rows[~is_test]), frames_of(rows[is_test])

    def accuracy(columns):
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
        return model.fit(training[0][:, columns], training[1]).score(test[0][:, columns], test[1])

    with threadpool_limits(1):
        (our_s, first), (peer_s, second) = cpu_timed(ours, *training), cpu_timed(peer, *training)
    report(our_s=our_s, peer_s=peer_s, ratio=peer_s / our_s, shared=len(set(first) & set(second)))
    report(our_accuracy=accuracy(first), peer_accuracy=accuracy(second))


if __name__ == "__main__":
    typer.run(main)
