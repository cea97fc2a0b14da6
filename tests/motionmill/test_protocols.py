"""Protocols and comparisons, on synthetic skeletons."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import motionmill
from pipeline.kinds.reading import read_skeletons
from pipeline.learning.model import Model
from pipeline.workspace import Workspace
from tests.support import cli, reaching, snapshot

QUICK = {"settings": {"train.epochs": 25}, "progress": False}
SUBJECTS = ["p1", "p2", "p3", "p10"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "clips").mkdir()
    rows = ["video,label,subject,camera"]
    for number, row in enumerate(product(["left_wrist", "right_ankle"], SUBJECTS, "abc")):
        np.savez(root / f"clips/{number}.npz", joints=reaching(row[0], number))
        rows.append(",".join([f"{number}.npz", *row]))
    (root / "labels.csv").write_text("\n".join(rows))
    store = root / "motionmill-store"
    motionmill.import_skeletons(root / "clips", layout="kinect-20", units="m", fps=10, store=store)
    return root


@pytest.fixture(autouse=True)
def _copy(project, _own_folder):
    shutil.copytree(project / "motionmill-store", "motionmill-store")
    shutil.copy(project / "labels.csv", ".")


def test_the_default_model_is_scored_by_class_by_subject_and_by_roc_and_then_predicts(project):
    result = motionmill.train("labels.csv", protocol="cross-subject", **QUICK)
    assert (result.model[:4], result.subjects, result.lacks) == ("auto", ["p10", "p2"], [])
    assert result.by_subject["p2"] == {"samples": 6, "accuracy": 1}
    assert result.by_class["left_wrist"] == {"samples": 6, "precision": 1, "recall": 1, "f1": 1}
    assert result.macro_auc == result.roc["left_wrist"]["auc"] == 1
    assert motionmill.predict(project / "clips/0.npz")["label"].item() == "left_wrist"


def test_cross_view_tests_on_the_named_cameras_alone():
    result = motionmill.train("labels.csv", model="stgcn", protocol="cross-view", test="c", **QUICK)
    samples = pd.read_parquet(f"motionmill-store/models/{result.model}/samples.parquet")
    joined = samples.drop(columns="camera").merge(pd.read_csv("labels.csv"), on="video")
    assert (joined["split"] == "test").equals(joined["camera"] == "c")
    assert result.accuracy > 0.8


def test_leaving_one_subject_out_gives_a_fold_for_each():
    result = motionmill.train("labels.csv", model="stgcn", protocol="loso", **QUICK)
    assert (len(result.fold_accuracies), result.samples) == (4, 24)


def test_repeated_splits_differ_by_seed_and_leave_the_stored_one_alone():
    settings = {"train.epochs": 1, "train.model": "stgcn", "train.protocol": "repeated"}
    tested = [motionmill.train("labels.csv", seed=n, settings=settings).subjects for n in range(4)]
    assert {len(each) for each in tested} == {1}
    assert len({each[0] for each in tested}) > 1
    assert not Path("motionmill-store/sides").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"protocol": "cross-view"}, "Name the cameras to test on"),
        ({"protocol": "cross-view", "test": "a,b,c"}, "nothing to train on"),
        ({"protocol": "cross-subject", "test": "P2"}, "There is no subject 'P2'"),
        ({"protocol": "loso", "folds": 2}, "neither split nor --folds"),
        ({"protocol": "sideways"}, "cross-subject"),
        ({"test": "p2"}, "--test needs --protocol"),
    ],
)
def test_a_protocol_that_cannot_be_followed_says_why(arguments, message):
    with pytest.raises(motionmill.UsageError, match=message):
        motionmill.train("labels.csv", **arguments)


def test_a_comparison_pairs_the_seeds_serves_nothing_and_is_not_redone():
    arguments = {"models": "stgcn,scenet3d", "ablations": True, "protocol": "cross-subject"}
    result = motionmill.compare("labels.csv", seeds=2, settings={"train.epochs": 3}, **arguments)
    first, *others = result.rows
    assert [row.name for row in others] == ["stgcn, without augmentation", "scenet3d"]
    assert (result.over, first.p, len(first.accuracies)) == ("seeds", None, 2)
    assert all(0 <= row.p <= 1 for row in others)
    assert motionmill.status().models == []

    before = snapshot("motionmill-store")
    flags = ["--models=stgcn,scenet3d", "--ablations", "--protocol=cross-subject", "--seeds=2"]
    flags += ["--labels=labels.csv", "--set=train.epochs=3"]
    assert json.loads(cli("compare", *flags, "--json").stdout)["rows"][0] == vars(first)
    assert f"{first.accuracy:.1%}" in cli("compare", *flags).stdout
    assert snapshot("motionmill-store") == before


def test_a_comparison_over_folds_leaves_the_test_part_alone():
    options = {"models": "stgcn", "protocol": "cross-subject", "test": "p1", "folds": 3}
    result = motionmill.compare("labels.csv", settings={"train.epochs": 1}, **options)
    assert (result.over, result.rows[0].samples) == ("folds", 18)


def test_a_fit_that_diverges_says_so():
    with pytest.raises(motionmill.UsageError, match="diverged"):
        motionmill.train("labels.csv", model="stgcn", settings={"train.learning_rate": 1e9})


def test_a_label_means_the_person_who_moves_and_not_a_bystander(project):
    actor = reaching("right_ankle", 99)
    np.savez("two.npz", joints=np.stack([actor[:1].repeat(20, axis=0) + 2, actor], axis=1))
    motionmill.import_skeletons("two.npz")
    motionmill.train("labels.csv", settings={"train.epochs": 1})
    model = Model.find(Workspace().store, None)
    recording = motionmill.open_store().read("pose", videos="two.npz")["recording"][0]
    [chosen] = read_skeletons(
        model.sources["pose"],
        model.with_actors([model.samples[0]._replace(recording=recording)]),
        8,
    )
    assert chosen.track == 1
