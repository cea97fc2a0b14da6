"""Runs in conda-forge's Detectron2 environment: `make test-detectron2`."""

import pickle
import shutil
from pathlib import Path

import pytest
import torch
from detectron2.config import get_cfg
from detectron2.engine import DefaultPredictor

import motionmill
from features.segmentation import SegmentationOptions
from features.segmentation import detectron2_backend as backend
from features.weights import WeightsError
from motionmill.synthetic import Actor, Scene
from tests import networks
from tests.keyframe_support import assert_true_silhouettes, film, overlap


def options(folder=None):
    file = (folder or networks.detectron2_folder()) / "model.pkl"
    return SegmentationOptions(backend="detectron2", weights=str(file), side_px=networks.SIDE_PX)


def test_masks_lie_on_the_person_in_the_pictures_own_pixels():
    scenes = film(Path("videos"))
    settings = {"segmentation": options().model_dump()}
    assert motionmill.extract("videos", only="segmentation", settings=settings).done == 2
    assert_true_silhouettes(motionmill.open_store(), scenes)


@pytest.mark.parametrize(("precision", "agreement"), [("f32", 0.95), ("bf16", 0.6)])
def test_it_agrees_with_detectron2s_own_predictor(precision, agreement):
    config = get_cfg()
    config.merge_from_file(str(networks.detectron2_folder() / "config.yaml"))
    config.MODEL.WEIGHTS, config.INPUT.MIN_SIZE_TEST = options().weights, networks.SIDE_PX
    image = Scene(Actor.random(1), "wave", size=(640, 480)).image(0)
    expected = DefaultPredictor(config)(image[..., ::-1])["instances"].pred_masks[0].numpy()
    with torch.inference_mode():
        [[best, *_]] = backend.run(backend.load(options(), precision), [image])
    assert overlap(best.mask, expected) > agreement


def test_a_pickle_of_anything_but_arrays_is_refused():
    folder = shutil.copytree(networks.detectron2_folder(), Path("own"))
    (folder / "model.pkl").write_bytes(pickle.dumps({"model": Path("x")}))
    with pytest.raises(WeightsError, match="not only arrays"):
        backend.load(options(folder), "f32")


def test_the_published_checkpoint_finds_the_person():
    settings = {"segmentation.backend": "detectron2", "keyframes.count": 1}
    try:
        motionmill.weights(settings=settings)
    except motionmill.UsageError:
        pytest.skip("the published checkpoint cannot be downloaded here")
    scenes = film(Path("videos"))
    motionmill.extract("videos", only="segmentation", settings=settings)
    assert_true_silhouettes(motionmill.open_store(), scenes)
