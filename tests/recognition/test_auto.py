import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from features.layouts import BLAZEPOSE, KINECT
from recognition.auto.ensemble import Ensemble
from recognition.auto.ridge import fit_ridge
from recognition.auto.stacking import stream_weights
from recognition.auto.streams import Evidence
from recognition.options import TrainOptions
from recognition.rows import Rows
from recognition.skeletons import Skeleton, resampled
from recognition.watcher import Watcher
from tests.support import reaching


def evidence(joints, seed, layout=KINECT, axes=3, objects=(), keyframes=4):
    """`objects` show in the appearance of the hands, and nowhere else."""
    random, times_s = np.random.default_rng(seed), np.arange(20) / 10
    moved = (reaching(joint, 999 * seed + n, layout, axes) for n, joint in enumerate(joints))
    raw = (Skeleton(layout, 0, times_s, each, np.ones(each.shape[:2])) for each in moved)

    def read(table, columns):
        for number, held in enumerate(objects if table == "appearance" else ()):
            values = {name: random.normal(size=(keyframes, 8)) for name in columns}
            for hand in ("left_hand", "right_hand"):
                values[hand][:, :4] += 3 * (held == "cup")
            yield Rows(number, times_s[:keyframes], values)

    return Evidence([resampled(each, 48) for each in raw], read)


def fitted(seen, labels, tables=()):
    groups, options = np.arange(len(labels)) // 6, TrainOptions(epochs=80)
    saved = Ensemble.fit(lambda _: seen, tables, labels, groups, options, Watcher()).to_bytes()
    return Ensemble.from_bytes(saved)


def answers(ensemble, seen):
    return [ensemble.committee.classes[best] for best in ensemble.chances(seen).argmax(axis=1)]


def test_it_tells_left_from_right_where_the_labels_do():
    labels = ["left_wrist", "right_wrist", "left_ankle"] * 12
    assert answers(fitted(evidence(labels, 1), labels), evidence(labels, 2)) == labels


def test_it_knows_the_left_handed_after_seeing_only_the_right_handed():
    labels = ["wrist", "ankle", "knee"] * 12
    ensemble = fitted(evidence([f"right_{each}" for each in labels], 1), labels)
    assert answers(ensemble, evidence([f"left_{each}" for each in labels], 2)) == labels


def test_it_leans_on_the_stream_that_knows_and_does_without_where_it_has_too_few_keyframes():
    labels = ["cup", "phone"] * 18
    seen, new, brief = (
        evidence(["left_wrist"] * 36, seed, BLAZEPOSE, 2, labels, keyframes)
        for seed, keyframes in ((1, 4), (2, 4), (2, 1))
    )
    ensemble = fitted(seen, labels, ["trajectories", "appearance"])
    assert answers(ensemble, new) == labels
    assert ensemble.weights["hand_looks"] > 1.5 * ensemble.weights["skeleton"]
    assert ensemble.chances(brief).max() < 0.8


def test_stacking_finds_the_weights_that_made_the_labels():
    random = np.random.default_rng(0)
    scores = log_softmax(random.normal(size=(4000, 3, 3)), axis=1)
    chances = softmax(scores @ [2, 0.5, 0], axis=1)
    targets = (chances.cumsum(axis=1) < random.random((4000, 1))).sum(axis=1)
    assert stream_weights(scores, targets, np.ones(4000)) == pytest.approx([2, 0.5, 0], abs=0.15)


def test_a_ridges_held_out_margins_know_nothing_of_their_own_labels():
    random = np.random.default_rng(0)
    vectors, wanted = random.normal(size=(200, 2000)), np.eye(2)[random.integers(2, size=200)] - 0.5
    ridge, held_out = fit_ridge(vectors, wanted, np.ones(200), np.arange(200) % 3, standardise=True)
    assert np.mean(ridge.margins(vectors) * wanted > 0) == 1
    assert np.mean(held_out * wanted > 0) < 0.62


def test_one_example_of_each_class_is_enough_to_trust_the_skeleton():
    labels = ["left_wrist", "left_ankle", "head", "left_knee"]
    ensemble = fitted(evidence(labels, 1), labels)
    assert answers(ensemble, evidence(labels, 2)) == labels
    assert ensemble.weights["skeleton"] == 1
