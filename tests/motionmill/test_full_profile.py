"""The keyframe pass and SCENET-3D, on synthetic clips and small networks trained on such."""

import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import motionmill
from features.checkpoints import Published
from features.weights import WeightsError, stage
from tests import networks
from tests.cluster.servers import free_port
from tests.keyframe_support import assert_true_silhouettes, film, mask_of, overlap, picture
from tests.support import as_flags, cli, person_clip


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    root = tmp_path_factory.mktemp("full")
    scenes = film(root / "videos")
    flags = as_flags(networks.full_settings())[1:]
    result = cli("extract", "videos", "--profile=full", "--json", *flags, cwd=root)
    assert json.loads(result.stdout)["done"] == 2, result.stderr
    return root, scenes


@pytest.fixture
def store(full):
    shutil.copytree(full[0] / "motionmill-store", "motionmill-store")
    return motionmill.open_store()


def assert_true_depth(store, scenes):
    for row in store.read("depth").itertuples():
        inverse, truth = picture(row.relative_inverse_depth), scenes[row.video].truth(row.time_s)
        true = cv2.resize(1 / truth.depth_m, inverse.shape[::-1])
        assert np.corrcoef(inverse.ravel(), true.ravel())[0, 1] > 0.8
        assert inverse[-3:].mean() > inverse[:10].mean()  # the floor is nearer than the wall


def test_masks_lie_on_the_person_in_the_pictures_own_pixels(full, store):
    assert_true_silhouettes(store, full[1])


def test_the_pose_networks_masks_do_too(full):
    motionmill.extract(full[0] / "videos", only="segmentation")
    assert_true_silhouettes(motionmill.open_store(), full[1])


def test_depth_orders_near_and_far_also_when_fused(full, store):
    assert_true_depth(store, full[1])
    motionmill.extract(full[0] / "videos", only="depth", settings={"depth.fuse": True})
    assert_true_depth(motionmill.open_store(settings={"depth.fuse": True}), full[1])


def test_the_cloud_projects_onto_the_silhouette_with_the_given_camera(full, store):
    camera = {"geometry.focal_px": 900, "geometry.centre_x_px": 310, "geometry.centre_y_px": 280}
    motionmill.extract(full[0] / "videos", settings=camera)
    silhouettes = store.read("segmentation").query("kind == 'silhouette' and track == 0")
    rows = motionmill.open_store(settings=camera).read("geometry")
    for row, silhouette in zip(rows.itertuples(), silhouettes.itertuples(), strict=True):
        cloud = row.cloud.reshape(-1, 3)
        x, y = (cloud[:, :2] / cloud[:, 2:] * 900 + (310, 280)).astype(int).T
        assert mask_of(silhouette)[y, x].mean() > 0.9
        assert row.normal_histogram.sum() == pytest.approx(1)
        assert row.joints.reshape(13, 3)[0, 1] < 0  # the nose is above the pelvis


def test_batches_across_recordings_give_the_same_tables(full, store):
    Path("videos").mkdir()
    for video in (full[0] / "videos").iterdir():
        shutil.copy(video, "videos")
    Path("videos/junk.mp4").write_bytes(b"junk" * 99)
    settings = networks.full_settings() | {"run.batch_size": 4}
    result = motionmill.extract("videos", store="batched", settings=settings)
    assert (result.done, result.reused, list(result.failures)) == (2, 0, ["junk.mp4"])
    pairs = (
        each.read("segmentation").query("kind == 'silhouette' and track == 0").itertuples()
        for each in (store, motionmill.open_store("batched"))
    )
    assert min(overlap(mask_of(a), mask_of(b)) for a, b in zip(*pairs, strict=True)) > 0.9
    assert_true_depth(motionmill.open_store("batched"), full[1])


def test_own_weights_are_known_by_their_bytes_and_not_their_place(full, store):
    moved = {"depth.weights": shutil.copytree(networks.midas_folder(), "midas")}
    assert motionmill.extract(full[0] / "videos", settings=moved, dry_run=True).planned == []
    Path("midas/config.json").write_text(Path("midas/config.json").read_text() + "\n")
    planned = motionmill.extract(full[0] / "videos", settings=moved, dry_run=True).planned
    assert planned[0]["tables"] == ["depth", "geometry"]
    footer = pq.read_metadata(next(Path(store.path("depth")).iterdir())).metadata[b"motionmill"]
    assert len(json.loads(footer)["weights_sha256"]) == 64


def test_without_weights_it_stops_before_any_work_and_says_what_to_fetch(full, tmp_path):
    motionmill.weights("weights")
    closed = f"http://127.0.0.1:{free_port()}"
    offline = {"MOTIONMILL_WEIGHTS": "weights", "https_proxy": closed, "no_proxy": ""}
    result = cli("extract", full[0] / "videos", "--profile=full", env=os.environ | offline)
    assert result.returncode == 2
    file = "maskrcnn_resnet50_fpn_coco-bf2d0c1e.pth"
    assert f"https://download.pytorch.org/models/{file} as weights/{file}" in result.stderr
    assert "huggingface.co/Intel/dpt-swinv2-tiny-256" in result.stderr
    assert not Path("motionmill-store").exists()


def test_a_published_file_is_checked_against_the_start_of_its_digest(tmp_path):
    Path("net.pth").write_text("a")
    url = (tmp_path / "net.pth").as_uri()
    with pytest.raises(WeightsError, match="expected digest"):
        stage([Published(url, "md5:000000")], Path("cache"))
    stage([Published(url, "md5:0cc175")], Path("cache"))
    assert Path("cache/net.pth").read_text() == "a"


def test_the_published_checkpoints_find_the_person_and_put_the_floor_nearer_than_the_wall():
    try:
        motionmill.weights(profile="full")
    except motionmill.UsageError:
        pytest.skip("the published checkpoints cannot be downloaded here")
    scenes = film(Path("videos"))
    motionmill.extract("videos", only="depth", profile="full", settings={"keyframes.count": 1})
    assert_true_silhouettes(store := motionmill.open_store(), scenes)
    for inverse in map(picture, store.read("depth")["relative_inverse_depth"]):
        assert inverse[-10:].mean() > inverse[40:80].mean()


@pytest.mark.parametrize("profile", ["light", "full"])
def test_scenet3d_trains_on_either_profile_and_says_what_it_lacks(profile):
    rows = ["video,label,subject"]
    for actor in range(5):
        for activity in ("wave", "squat"):
            person_clip(Path(f"videos/{activity}{actor}.mp4"), activity, actor, 2, fps=2)
            rows.append(f"{activity}{actor}.mp4,{activity},{actor}")
    Path("labels.csv").write_text("\n".join(rows))
    motionmill.extract("videos", settings=networks.full_settings() if profile == "full" else {})
    result = cli("train", "--labels=labels.csv", "--model=scenet3d", "--set=train.epochs=100")
    assert ("lacks inputs" in result.stdout) == (profile == "light"), result.stderr
    answers = motionmill.predict("videos").merge(pd.read_csv("labels.csv"), on="video")
    # The small Mask R-CNN knows one actor, so with it only the clips trained on are a fair test.
    assert (answers["label_x"] == answers["label_y"]).mean() >= (0.7 if profile == "light" else 0.6)
    settings = {"train.without": "keypoints,cloud,objects,surfaces,textures"}
    with pytest.raises(motionmill.UsageError, match="no input"):
        motionmill.train("labels.csv", model="scenet3d", settings=settings)
