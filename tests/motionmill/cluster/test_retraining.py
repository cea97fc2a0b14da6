"""The gate and the model in service, on synthetic clips."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import motionmill
from motionmill.cluster import steps
from tests.support import QUICK_TRAINING, cli, person_clip, wait_for

ACTIVITIES = ("wave", "squat", "jumping_jacks")
SWAPPED = {"wave": "squat", "squat": "wave"}


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    root = tmp_path_factory.mktemp("extracted")
    for actor in range(7):
        for activity in ACTIVITIES:
            person_clip(root / f"videos/{actor}/{activity}.mp4", activity, actor, seconds=1.5)
    motionmill.extract(root / "videos", store=root / "store")
    return root


@pytest.fixture
def first(job, extracted, monkeypatch):
    """The name of a model of two activities, which the gate has put into service."""
    shutil.copytree(extracted / "store", "motionmill-store")
    monkeypatch.setenv("MOTIONMILL_VIDEOS", str(extracted / "videos"))
    job.label(rows())
    assert len(steps.untrained()) == 1
    verdict = job.retrain()
    assert verdict["reason"] == "the first model"
    return verdict["model"]


def rows(activities=ACTIVITIES[:2], swapped_for=()):
    return [
        (
            f"{actor}/{each}.mp4",
            SWAPPED.get(each, each) if actor in swapped_for else each,
            str(actor),
        )
        for actor in range(7)
        for each in activities
    ]


def actors_in(side):
    sides = json.loads(max(Path("motionmill-store/sides").iterdir()).read_text())["subjects"]
    return [int(subject) for subject in sides if sides[subject] == side]


def test_a_worse_model_is_refused_once_and_can_be_promoted_by_hand(job, first):
    job.label(rows(swapped_for=actors_in("train")))
    [worse] = steps.untrained()
    verdict = job.retrain()
    assert verdict["model"] == first
    assert f"kept against {worse}, which scored" in verdict["reason"]
    assert steps.untrained() == []
    assert worse in cli("promote", worse).stdout
    assert motionmill.evaluate().model == worse


def test_the_tolerance_is_a_setting(job, first):
    job.configure({"retrain.tolerance": 1})
    job.label(rows(swapped_for=actors_in("train")))
    assert job.retrain()["model"] != first


def test_test_subjects_have_no_say(job, first):
    job.label(rows(swapped_for=actors_in("test")))
    assert job.retrain()["model"] != first
    assert motionmill.evaluate().accuracy == 0


def test_a_new_class_may_join_but_none_may_go_and_a_rollback_stays(job, first):
    job.label(rows(ACTIVITIES))
    verdict = job.retrain()
    assert (verdict["model"] != first, "on 2 validation" in verdict["reason"]) == (True, True)
    job.label(rows(ACTIVITIES[1:]))
    assert "no longer knows 'wave'" in job.retrain()["reason"]
    assert json.loads(cli("rollback", "--json").stdout)["model"] == first
    assert (steps.untrained(), job.retrain()["model"]) == ([], first)
    with pytest.raises(motionmill.UsageError, match="No earlier model"):
        motionmill.rollback()


def test_a_new_class_does_not_hide_a_loss_on_the_others(job, first):
    job.label(rows(ACTIVITIES, swapped_for=actors_in("train")))
    assert job.retrain()["model"] == first


def test_a_model_that_was_trained_on_everyone_is_not_compared_on_them(job, first):
    everyone = motionmill.train("labels.csv", folds=2, settings=QUICK_TRAINING)
    assert not everyone.current  # `train` replaces no promoted model
    motionmill.promote(everyone.model)
    job.configure({"train.seed": 1})
    verdict = job.retrain()
    assert (verdict["model"], "no validation sample" in verdict["reason"]) == (everyone.model, True)


def test_after_a_change_of_settings_the_model_in_service_gets_its_own_features(
    job, first, extracted, monkeypatch
):
    assert [steps.predict()["recordings"] for _ in "12"] == [21, 0]
    monkeypatch.setenv("MOTIONMILL_VIDEOS", str(shutil.copytree(extracted / "videos", "videos")))
    person_clip(Path("videos/new.mp4"), "squat", actor=50, seconds=1.5)
    job.configure({"pose_features.difference_s": 0.3})
    assert job.extract()["done"] == 22
    assert steps.predict() == {"model": first, "recordings": 1}
    row = motionmill.open_store().read("predictions", videos="new.mp4", start_s=1).iloc[0]
    assert (row["label"], row["model"]) == ("squat", first)

    assert "validation samples" in job.retrain()["reason"]
    steps.predict()
    assert motionmill.export("predictions", "all.csv") == 22
    assert set(pd.read_csv("all.csv")["model"]) == {motionmill.status().service["model"]} - {first}
    assert set(motionmill.open_store().read("predictions", version=first)["model"]) == {first}


def test_a_killed_training_task_goes_on_from_its_checkpoint(job, first, caplog):
    job.configure({"run.checkpoint_s": 0, "train.epochs": 400})
    [name] = steps.select()
    checkpoint = Path("motionmill-store/models", name, "checkpoint.safetensors")
    code = f"from motionmill.cluster import steps; steps.train({name!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as task:
        wait_for(checkpoint.exists)
        task.kill()
    job.configure({"train.epochs": 400})
    caplog.set_level("INFO")
    steps.train(name)
    assert "Training: 1 of 400" not in caplog.messages
    assert caplog.messages[-1] == "Training: 400 of 400"
    assert (steps.evaluate(name)["accuracy"], checkpoint.exists()) == (1, False)


def test_a_model_that_knew_no_subjects_is_not_compared_on_people_whom_it_saw(job, first):
    pd.read_csv("labels.csv").drop(columns="subject").assign(
        split=["train", "test"] * 3 + ["test", "train"] * 4
    ).to_csv("nameless.csv")
    motionmill.promote(motionmill.train("nameless.csv", settings=QUICK_TRAINING).model)
    job.label(rows(ACTIVITIES))
    assert "no validation sample" in job.retrain()["reason"]


def test_a_split_column_without_val_lends_the_gate_some_training_subjects(job, first):
    labels = pd.read_csv("labels.csv")
    [tested] = actors_in("test")
    labels["split"] = ["test" if actor == tested else "train" for actor in labels["subject"]]
    labels.to_csv("labels.csv")
    job.configure({"train.seed": 1})
    assert "on 2 validation samples" in job.retrain()["reason"]
    assert motionmill.evaluate().subjects == [str(tested)]


def test_a_labelled_video_that_came_after_the_plan_holds_nothing_up(
    job, first, extracted, monkeypatch
):
    monkeypatch.setenv("MOTIONMILL_VIDEOS", str(shutil.copytree(extracted / "videos", "videos")))
    job.extract()
    person_clip(Path("videos/late.mp4"), "squat", actor=50)
    job.label([*rows(ACTIVITIES), ("late.mp4", "squat", "50")])
    assert steps.untrained() == steps.select() != []
