"""Videos to an evaluated model and on to predictions, on synthetic clips."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import motionmill
from motionmill.synthetic import Actor, Scene, write_video
from tests.support import QUICK_TRAINING, as_flags, cli, person_clip, snapshot

ACTIVITIES = ("wave", "squat", "jumping_jacks")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with videos, labels, and the store and report of one run."""
    root = tmp_path_factory.mktemp("project")
    rows = ["video,label,subject"]
    for actor in range(10):
        for activity in ACTIVITIES:
            person_clip(root / f"videos/{actor}/{activity}.mp4", activity, actor, seconds=2)
            rows.append(f"{actor}/{activity}.mp4,{activity},{actor:03}")
    (root / "labels.csv").write_text("\n".join(rows))
    result = cli(
        "run", "videos", "--labels=labels.csv", "--json", *as_flags(QUICK_TRAINING), cwd=root
    )
    assert result.returncode == 0, result.stderr
    (root / "report.json").write_text(result.stdout)
    return root


@pytest.fixture
def report(project):
    """Gives the test a copy of the store."""
    shutil.copytree(project / "motionmill-store", "motionmill-store")
    return json.loads((project / "report.json").read_text())


def test_the_model_recognises_actors_that_it_never_saw(report):
    assert (report["done"], report["tested_on"]) == (30, "test")
    assert min(report["accuracy"], report["macro_f1"]) > 0.8
    folder = Path(motionmill.status().models[0]["path"])
    samples = pd.read_parquet(folder / "samples.parquet")
    assert samples.groupby("subject")["split"].nunique().max() == 1
    assert sorted(set(samples.query("split == 'test'")["subject"])) == report["subjects"]
    features = pd.read_parquet(folder / "features.parquet")["feature"]
    assert len(features) == 24
    assert set(features) < set(motionmill.open_store().read("pose_features").columns)


def test_a_second_run_redoes_neither_extraction_nor_training(project, report):
    motionmill.report()  # which names the store's new place
    before = snapshot("motionmill-store")
    again = motionmill.run(project / "videos", project / "labels.csv", settings=QUICK_TRAINING)
    assert (again.extraction.reused, again.evaluation.model) == (30, report["model"])
    assert snapshot("motionmill-store") == before


def test_cross_validation_is_good_with_true_labels_and_at_chance_with_shuffled_ones(
    project, report
):
    def cross_validated(labels):
        labels.to_csv("labels.csv", index=False)
        return motionmill.train("labels.csv", folds=5, settings=QUICK_TRAINING)

    labels = pd.read_csv(project / "labels.csv", dtype=str)
    true = cross_validated(labels)
    assert (true.samples, len(true.fold_accuracies)) == (30, 5)
    assert true.accuracy > 0.85
    shuffled = labels.assign(label=np.random.default_rng(0).permutation(labels["label"]))
    assert cross_validated(shuffled).accuracy < 0.55  # chance is 0.33 ± 0.09


def test_the_test_part_has_no_say_in_the_model(project, report):
    def weights_with(test_label):
        labels = pd.read_csv(project / "labels.csv", dtype=str).assign(split="train")
        labels.loc[:5, ["split", "label"]] = "test", test_label
        labels.to_csv("labels.csv", index=False)
        folder = Path(
            "motionmill-store/models", motionmill.train("labels.csv", settings=QUICK_TRAINING).model
        )
        return (folder / "weights.safetensors").read_bytes()

    assert weights_with("wave") == weights_with("squat")


def test_an_experiment_does_not_replace_the_current_model(project, report):
    settings = QUICK_TRAINING | {"pose_features.difference_s": 0.3}
    result = motionmill.run(project / "videos", project / "labels.csv", settings=settings)
    assert not result.evaluation.current
    assert motionmill.evaluate().model == report["model"]


def test_an_interval_past_the_end_is_an_error_in_the_labels(project, report):
    pd.read_csv(project / "labels.csv").assign(start_s=40, end_s=90).to_csv("frames.csv")
    with pytest.raises(motionmill.UsageError, match="from 40 to 90 s, but the video ends at 2 s"):
        motionmill.train("frames.csv")


def test_evaluating_on_all_the_labels_scores_only_the_unseen(project, report):
    stored, again = motionmill.evaluate(), motionmill.evaluate(project / "labels.csv")
    assert stored.confusion == again.confusion == report["confusion"]
    assert len(again.left_out) == 30 - report["samples"]


def test_evaluating_extracts_new_videos_and_counts_an_empty_one_as_wrong(report):
    person_clip(Path("new/a.mp4"), "squat", actor=50, seconds=2)
    write_video(Path("new/b.mp4"), [Scene(Actor.random(1), "wave").background] * 5, 10)
    Path("new.csv").write_text("video,label\na.mp4,squat\nb.mp4,wave")
    result = motionmill.evaluate("new.csv", videos="new")
    assert (result.accuracy, result.unanswered, result.nobody_in) == (0.5, 1, ["b.mp4"])


def test_predict_uses_the_models_settings_at_any_frame_rate_and_reports_what_it_cannot_label(
    report,
):
    person_clip(Path("new/fast.mp4"), "squat", actor=50, seconds=2, fps=60)
    write_video(Path("new/empty.mp4"), [Scene(Actor.random(1), "wave").background] * 5, 10)
    Path("new/junk.mp4").write_bytes(b"junk" * 99)
    motionmill.extract("new", only="motion", settings={"decode.max_fps": 1}, remember=True)
    result = cli("predict", "new", "--out=out.csv")
    assert (result.returncode, "failed junk.mp4" in result.stderr) == (1, True)
    rows = pd.read_csv("out.csv").set_index("video")
    assert list(rows.columns) == ["track", "start_s", "end_s", "label", "score"]
    assert rows.loc["fast.mp4"].tolist()[:4] == [0, 0, 2, "squat"]
    assert rows.loc["empty.mp4"].isna().all()


def routine(path, actor):
    """Six seconds of each activity."""
    scenes = [Scene(Actor.random(actor), activity) for activity in ACTIVITIES]
    write_video(path, (scenes[i // 60].image(i / 10) for i in range(180)), 10)


def test_a_long_recording_is_labelled_interval_by_interval(report):
    routine(Path("routine.mp4"), actor=50)
    rows = motionmill.predict("routine.mp4")
    at = [rows.query(f"start_s <= {t} < end_s")["label"].item() for t in (3, 9, 15)]
    assert at == list(ACTIVITIES)
    assert rows["end_s"].max() == 18


def test_intervals_of_long_recordings_train_a_model():
    rows = ["video,label,start_s,end_s"]
    for actor in range(6):
        routine(Path(f"videos/{actor}.mp4"), actor)
        rows += [f"{actor}.mp4,{ACTIVITIES[t // 6]},{t},{t + 2}" for t in range(0, 18, 2)]
    Path("labels.csv").write_text("\n".join(rows))
    settings = QUICK_TRAINING | {"decode.part_s": 5, "decode.max_fps": 5, "train.epochs": 20}
    result = motionmill.run("videos", "labels.csv", folds=3, settings=settings).evaluation
    assert result.samples == 54
    assert result.accuracy > 0.7


def test_export_adds_the_video_to_every_row(report):
    assert motionmill.export("pose", "pose.parquet") == 600
    rows = pd.read_parquet("pose.parquet")
    assert rows["video"].nunique() == 30
    assert {len(joints) for joints in rows["x_px"].dropna()} == {33}


def test_people_get_readable_output(report):
    assert f"Accuracy {report['accuracy']:.1%}" in cli("evaluate").stdout
    status = cli("status").stdout
    assert "30 done" in status
    assert motionmill.open_store().path("pose") in status


def test_the_default_model_uses_the_tables_that_there_are(project, report):
    quick = {"settings": {"train.epochs": 20}}
    result = motionmill.train(project / "labels.csv", **quick)
    assert (result.model[:4], result.lacks, result.accuracy) == ("auto", [], 1)
    person_clip(Path("new/a.mp4"), "squat", actor=50, seconds=2)
    assert motionmill.predict("new")["label"].item() == "squat"

    shutil.rmtree(motionmill.open_store().path("appearance"))
    assert motionmill.train(project / "labels.csv", **quick).lacks == ["appearance"]


def test_mafnet_learns_from_the_stored_keyframes(project, report):
    settings = {"train.epochs": 40, "train.keyframes": 2, "train.batch_size": 8}
    assert (
        motionmill.train(project / "labels.csv", model="mafnet", settings=settings).accuracy > 0.6
    )
