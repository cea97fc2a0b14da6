"""Discovery and timelines, on the true joints of synthetic actors in a room."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import motionmill
from features.layouts import COCO
from motionmill.cluster import steps
from motionmill.synthetic import Actor
from motionmill.synthetic.camera import Camera
from motionmill.synthetic.routines import Routine
from tests.support import cli

FPS = 5
READING = {"skeletons.format": "npz", "skeletons.layout": "coco-17", "skeletons.fps": FPS}


def joints_of(routine, times_s):
    bodies = map(routine.skeleton, times_s)
    return np.array(
        [Camera(320, 240).project(np.array([b[j] for j in COCO.joints])) for b in bodies]
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("room"), []
    for seed in range(8):
        routine = Routine(Actor.random(seed), stays=9)
        (path := root / ("known" if seed < 7 else "new") / f"{seed}.npz").parent.mkdir(
            exist_ok=True
        )
        np.savez(path, joints=joints_of(routine, np.arange(0, routine.length_s, 1 / FPS)))
        rows += [(path.name, each.activity, seed, *each[:2]) for each in routine.steps[::2]]
    labels = pd.DataFrame(rows, columns=["video", "label", "subject", "start_s", "end_s"])
    labels.query("subject < 7").to_csv(root / "labels.csv", index=False)
    labels.query("subject == 7").to_csv(root / "new.csv", index=False)
    options = {"layout": "coco-17", "fps": FPS, "settings": {"decode.part_s": 30}}
    motionmill.import_skeletons(root / "known", store=root / "store", **options)
    return root


@pytest.fixture
def room(made):
    shutil.copytree(made / "store", "motionmill-store")
    return made


def test_zones_and_activities_are_found_without_labels_and_can_be_named(room):
    found = motionmill.discover()
    assert (len(found.zones), found.current) == (3, True)
    assert [each["zone"] for each in found.activities].count(1) >= 2
    assert "accuracy ·" in cli("status").stdout
    with pytest.raises(motionmill.UsageError, match="no test part"):
        motionmill.evaluate()

    name = motionmill.predict(room / "new")["label"][0]
    result = cli("discover", "--name", f"{name}=<b>squats & --> more", "--json")
    assert json.loads(result.stdout)["model"] != found.model
    rows = motionmill.predict(room / "new", out="new.vtt")
    assert rows["start_s"].tolist() == [0, *rows["end_s"][:-1]]
    assert "<b>squats & --> more" in set(rows["label"])
    header, *cues = Path("new.vtt").read_text().strip().split("\n\n")
    assert (header, len(cues)) == ("WEBVTT", sum(rows["label"] != "background"))
    assert any(cue.endswith("\n&lt;b&gt;squats &amp; --&gt; more") for cue in cues)
    with pytest.raises(motionmill.UsageError, match="Did you mean 'activity 1 in zone 2'"):
        motionmill.discover(names={"activity 1 in zone2": "x"})
    with pytest.raises(motionmill.UsageError, match="for one video"):
        motionmill.predict(room / "known", out="all.vtt")


def test_a_few_labels_name_what_was_found(room):
    pd.read_csv(room / "labels.csv").query("subject < 4").to_csv("few.csv", index=False)
    motionmill.discover(labels="few.csv")
    result = motionmill.evaluate(room / "new.csv", videos=room / "new")
    assert result.timeline["interval_f"] > 0.85
    page = Path(motionmill.report()).read_text()
    assert (page.count('<b style="left'), page.count("<small>track 0")) == (3, 7)


def test_descriptors_tell_apart_what_the_way_through_the_room_cannot(room):
    compared = motionmill.compare(room / "labels.csv", models="discovery", ablations=True, folds=3)
    f = {row.name: row.timeline["interval_f"] for row in compared.rows}
    assert min(f["discovery"], f["discovery, hybrid variant"]) > 0.85
    assert f["discovery, global variant"] < f["discovery, paper variant"]


def test_streaming_equals_batch(room):
    motionmill.discover()
    batch = motionmill.predict(room / "new").drop(columns="video").to_dict("records")
    live, streamed = motionmill.LiveTimeline(), []
    for row in motionmill.open_store().read("pose", videos="7.npz").to_dict("records"):
        streamed += live.push([row])
    assert len(streamed) >= len(batch) - 3
    assert streamed + live.push([{"time_s": 999, "track": None}]) == batch
    assert live.finish() == []


def test_each_camera_has_its_own_zones(room):
    labels = pd.read_csv(room / "labels.csv")
    labels.assign(camera=np.where(labels["subject"] < 4, "hall", "ward")).to_csv("l.csv")
    found = motionmill.discover(labels="l.csv")
    assert [zone["camera"] for zone in found.zones] == ["hall"] * 3 + ["ward"] * 3
    assert len(motionmill.predict(room / "known/0.npz")) > 9
    with pytest.raises(motionmill.UsageError, match="only for 'hall', 'ward'"):
        motionmill.predict(room / "new")


def test_intervals_teach_a_model_the_background_and_each_person_gets_a_timeline(room):
    result = motionmill.train(
        room / "labels.csv", settings={"train.epochs": 12, "train.window_s": 2}
    )
    assert result.timeline["frame_f"] > 0.8
    assert "On whole recordings: interval F" in cli("evaluate").stdout
    assert not motionmill.discover().current

    routines = [Routine(Actor.random(seed), stays=3) for seed in (20, 21)]
    times_s = np.arange(0, min(each.length_s for each in routines), 1 / FPS)
    people = [joints_of(each, times_s) + np.array([900 * n, 0]) for n, each in enumerate(routines)]
    np.savez("two.npz", joints=np.stack(people, axis=1))
    rows = motionmill.predict("two.npz")
    for track, routine in enumerate(routines):
        own = rows.query(f"track == {track}")
        assert own["label"].tolist()[:3] == [
            routine.steps[0].activity,
            "background",
            routine.steps[2].activity,
        ]


def test_one_label_is_enough_and_the_time_between_labels_counts_as_seen(room):
    labels = pd.read_csv(room / "labels.csv").drop(columns="subject").query("label == 'squat'")
    labels = labels.assign(split=np.where(labels["video"] < "5", "train", "test"))
    labels.to_csv("l.csv")
    result = motionmill.train("l.csv", settings={"train.epochs": 6, "train.window_s": 2})
    assert result.timeline["frame_f"] > 0.8

    between = labels.assign(label="background", start_s=labels["end_s"], end_s=labels["end_s"] + 1)
    between.groupby("video").head(1).to_csv("quiet.csv")
    quiet = motionmill.evaluate("quiet.csv")
    assert set(quiet.left_out) == set(labels.query("split == 'train'")["video"])
    assert quiet.timeline is None
    assert cli("evaluate", "--labels=quiet.csv").returncode == 0


def test_retraining_discovers_without_labels_and_keeps_the_users_names(room, monkeypatch):
    def retrain(seed):
        settings = {"retrain.models": "discovery", "train.seed": seed}
        monkeypatch.setenv("MOTIONMILL_SETTINGS", json.dumps(settings))
        assert steps.untrained()
        return steps.promote([steps.evaluate(steps.train(n))["model"] for n in steps.select()])

    monkeypatch.setenv("MOTIONMILL_VIDEOS", str(room / "known"))
    monkeypatch.setenv("MOTIONMILL_STORE", "motionmill-store")
    assert retrain(0)["reason"] == "the first model"
    assert steps.predict()["recordings"] == 7
    assert "latest recordings" in retrain(1)["reason"]
    named = motionmill.discover(names={"activity 1 in zone 2": "squat"})
    assert named.current
    verdict = retrain(2)
    assert (verdict["model"], "lose the names" in verdict["reason"]) == (named.model, True)


def test_one_recording_is_enough_and_the_number_of_zones_can_be_given(room):
    assert len(motionmill.discover(room / "known/0.npz", store="one", settings=READING).zones) == 3
    assert len(motionmill.discover(store="one", settings={"train.zones": 5}).zones) == 5


def test_labels_that_would_mislead_discovery_are_refused_or_completed(room):
    labels = pd.read_csv(room / "labels.csv").drop(columns="subject")
    labels.assign(split=np.where(labels["start_s"] < 50, "train", "test")).to_csv("l.csv")
    with pytest.raises(motionmill.UsageError, match="the split divides"):
        motionmill.train("l.csv", model="discovery")
    labels[:9].assign(camera="hall").to_csv("l.csv")
    assert [zone["camera"] for zone in motionmill.discover(labels="l.csv").zones] == ["hall"] * 3
