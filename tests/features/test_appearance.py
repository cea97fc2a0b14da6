import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import motionmill
from features import crops
from features.appearance import AppearanceOptions, at_spot
from features.networks.backbone import Mapper, load_backbone
from features.networks.device import device
from features.weights import weights_folder
from tests.support import person_clip, texture


@given(st.integers(0, 999), st.floats(100, 300))
def test_every_joint_in_the_picture_stays_inside_the_projection_crop(seed, margin_px):
    joints = np.random.default_rng(seed).uniform(-100, 700, (6, 2))
    box = crops.projection_crop(joints, (640, 480), margin_px)
    places = crops.within(box, joints[((joints > 0) & (joints < (640, 480))).all(axis=1)])
    assert ((places >= 0) & (places <= 1)).all()
    assert (box == box.clip(0, (640, 480))).all()


@pytest.mark.parametrize("scale", [1, 4])
def test_a_cut_is_of_the_same_place_at_any_working_size(scale):
    image = np.zeros((100 * scale, 200 * scale, 3), np.uint8)
    image[50 * scale :, 120 * scale :] = 255
    cut = crops.cut(image, np.array([[200.0, 80], [280, 160]]), (400, 200), 40)[..., 0] > 127
    assert (cut.any(axis=0).argmax(), cut.any(axis=1).argmax()) == (20, 10)


def test_a_spot_reads_the_cells_at_its_place_or_at_the_edge():
    cells = np.float32(np.mgrid[:8, :8])
    assert at_spot(cells, np.array([4.5, 2.5]) / 8) == pytest.approx([2, 4], abs=0.01)
    assert at_spot(cells, np.array([9.0, -9])) == pytest.approx([0, 7], abs=0.1)


def test_a_person_is_nearer_to_themselves_than_to_another_with_any_backbone():
    for name, activity, actor in (("a", "wave", 1), ("b", "walk", 1), ("c", "wave", 2)):
        person_clip(Path(f"videos/{name}.mp4"), activity, actor, seconds=0.2)
    settings = {"appearance.backbone": "resnet18.a1_in1k", "appearance.crop": "person"}
    motionmill.extract("videos", only="appearance", workers=1, settings=settings)
    rows = motionmill.open_store().read("appearance").groupby("video")["embedding"].first()
    a, b, c = rows
    assert len(a) == 512
    assert np.linalg.norm(a - b) < np.linalg.norm(a - c)


def test_a_backbone_cannot_be_an_address():
    with pytest.raises(motionmill.UsageError, match=r"appearance\.backbone"):
        motionmill.weights(settings={"appearance.backbone": "hf-hub:some/body"})


MAPS = """
import sys, numpy as np
from features.appearance import AppearanceOptions, network
from features.contract import Runtime
options = AppearanceOptions(precision="f32")
np.save("maps.npy", network.feature_maps(np.load("crops.npy"), options, Runtime(), 8))
print("torch" in sys.modules)
"""


@pytest.mark.skipif(device() != "cpu" or sys.platform != "linux", reason="OpenVINO, and XDG")
def test_the_converted_network_is_timms_and_is_kept_unless_it_is_damaged(monkeypatch):
    def loads_torch():
        printed = subprocess.check_output([sys.executable, "-c", MAPS], text=True)
        assert np.load("maps.npy") == pytest.approx(expected, abs=0.01)
        return printed == "True\n"

    np.save("crops.npy", pictures := [texture(112, 112, seed) for seed in range(3)])
    options = AppearanceOptions()
    timms = Mapper(load_backbone(options.backbone, 112, options.checkpoint.path()), "f32")
    expected = timms(torch.tensor(np.array(pictures))).numpy()
    monkeypatch.setenv("MOTIONMILL_WEIGHTS", str(weights_folder()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    assert [loads_torch(), loads_torch()] == [True, False]
    with max(Path("cache").rglob("*"), key=os.path.getsize).open("r+b") as weights:
        weights.seek(40_000_000)
        weights.write(bytes(4_000_000))
    assert loads_torch()
