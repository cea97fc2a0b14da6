"""`train --model trajectories`, on synthetic clips."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import motionmill
from motionmill.synthetic import Actor, Scene, write_video
from tests.support import as_flags, cli

ACTIVITIES = ("squat", "jumping_jacks", "still")
EXTRACTION = {"extra_tables": "tdd,pose_geometry", "tdd.side_px": 64}
QUICK = {"train.model": "trajectories", "train.codebook_size": 2}


def images(actor, activity, seconds=2):
    scene = Scene(Actor.random(actor), "wave" if activity == "still" else activity)
    return [scene.image(0 if activity == "still" else i / 10) for i in range(10 * seconds)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "videos").mkdir()
    rows = ["video,label,split"]
    for actor in range(6):
        for activity in ACTIVITIES:
            write_video(root / f"videos/{actor}_{activity}.mp4", images(actor, activity), 10)
            rows.append(f"{actor}_{activity}.mp4,{activity},{'train' if actor < 4 else 'test'}")
    (root / "labels.csv").write_text("\n".join(rows))
    motionmill.extract(root / "videos", store=root / "store", settings=EXTRACTION)
    return root


@pytest.fixture
def labels(project):
    """Gives the test a copy of the store."""
    shutil.copytree(project / "store", "motionmill-store")
    return project / "labels.csv"


def test_the_command_learns_new_actors_and_counts_keeping_still_as_an_activity(labels):
    result = cli("train", f"--labels={labels}", "--model=trajectories", "--json", *as_flags(QUICK))
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["model"].startswith("trajectories-")
    assert report["accuracy"] == 1


@pytest.mark.parametrize(
    "descriptors",
    ["hof,shape", "tdd_spatial,tdd_temporal", "distance,angle"],
)
def test_each_source_of_descriptors_can_be_learned_from(labels, descriptors):
    chosen = {"descriptors": descriptors, "encoding": "kmeans", "codebook_size": 16}
    assert motionmill.train(labels, model="trajectories", settings={"train": chosen}).accuracy > 0.8


def test_deep_descriptors_are_whitened_to_64_values(labels):
    motionmill.train(labels, settings=QUICK | {"train.descriptors": "tdd_temporal"})
    saved = safetensors.numpy.load_file(next(Path().glob("*/models/*/weights.safetensors")))
    projection = saved["temporal_3_channel/projection_"]
    assert projection.shape == (256, 64)
    assert (np.diff(np.linalg.norm(projection, axis=0)) >= 0).all()
    assert np.linalg.norm(projection[:, -1]) > 2 * np.linalg.norm(projection[:, 0])


def test_a_long_recording_is_labelled_by_interval_and_an_empty_room_not_at_all(labels):
    motionmill.train(labels, settings=QUICK)
    Path("new").mkdir()
    write_video("new/both.mp4", images(0, "squat", 5) + images(0, "jumping_jacks", 5), 10)
    write_video("new/empty.mp4", [Scene(Actor.random(0), "wave").background] * 20, 10)
    rows = motionmill.predict("new").set_index("video")
    both = rows.loc["both.mp4"]
    assert both["label"].tolist() == ["squat", "jumping_jacks"]
    assert both["end_s"].iloc[0] == pytest.approx(5, abs=1)
    assert pd.isna(rows.loc["empty.mp4", "label"])


def test_clips_too_short_for_a_trajectory_are_explained(labels):
    rows = pd.read_csv(labels).assign(start_s=0, end_s=0.3)
    rows.to_csv("short.csv", index=False)
    with pytest.raises(motionmill.UsageError, match=r"trajectories\.duration_s"):
        motionmill.train("short.csv", settings=QUICK | {"train.background": False})


@pytest.mark.parametrize("descriptors", ["", "hog,sift"])
def test_descriptors_are_checked_with_the_settings(labels, descriptors):
    with pytest.raises(motionmill.UsageError, match=r"train\.descriptors"):
        motionmill.train(labels, settings=QUICK | {"train.descriptors": descriptors})
