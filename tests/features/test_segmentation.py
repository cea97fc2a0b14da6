import numpy as np
import pytest
import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

from features import masks
from features.keyframe_pass import Keyframe
from features.networks.device import device
from features.segmentation import Segmentation, SegmentationOptions, torchvision_backend
from features.segmentation.instance import Instance
from features.weights import WeightsError
from motionmill.synthetic import Actor, Scene
from tests import networks
from tests.keyframe_support import overlap


def block(left, right):
    mask = np.zeros((40, 60), bool)
    mask[10:30, left:right] = True
    return mask


def test_a_larger_thing_is_never_the_silhouette_and_the_masks_are_disjoint():
    pose = {"track": 7, "x_px": [100] * 33, "y_px": [40] * 33}
    keyframe = Keyframe({"width_px": 120, "height_px": 80}, {"pose": [pose]})
    keyframe.image = np.zeros((40, 60, 3), np.uint8)
    instances = [
        Instance("couch", 0.99, block(0, 50)),
        Instance("person", 0.9, block(2, 8)),
        Instance("person", 0.8, block(45, 55) | block(57, 59)),
    ]
    rows = Segmentation(options_of(networks.torchvision_folder() / "model.pth"))._rows(
        keyframe, instances
    )
    found = {
        (row["kind"], row.get("track")): masks.of_row(row | keyframe.row, (60, 40)) for row in rows
    }
    assert (found["silhouette", 7] == block(45, 55)).all()
    assert (found["silhouette", None] == block(2, 8)).all()
    assert (found["objects", None] == block(0, 2) | block(8, 45)).all()


def test_our_default_architecture_is_torchvisions_own():
    with torch.device("meta"):
        stock, ours = maskrcnn_resnet50_fpn(weights_backbone=None), torchvision_backend.build()
    shapes = {k: v.shape for k, v in stock.state_dict().items() if "num_batches" not in k}
    assert shapes == {name: value.shape for name, value in ours.state_dict().items()}
    assert torchvision_backend._sizes(stock.state_dict()) == ([3, 4, 6, 3], 64, 256, 1024, 91)


def options_of(file):
    return SegmentationOptions(backend="torchvision", weights=str(file), side_px=networks.SIDE_PX)


# In bf16, another of several nearly tied boxes may win, which shifts thin limbs.
@pytest.mark.parametrize(("precision", "agreement"), [("f32", 0.95), ("bf16", 0.6)])
@torch.inference_mode()
def test_the_quick_network_agrees_with_the_plain_one(precision, agreement):
    with torch.inference_mode(False):
        file = networks.torchvision_folder() / "model.pth"
    image = Scene(Actor.random(1), "wave", size=(640, 480)).image(0)
    plain = torchvision_backend.build([1] * 4, 8, 16, 64, min_size=networks.SIDE_PX).eval()
    plain.load_state_dict(torch.load(file))
    [expected] = plain([torch.from_numpy(image).permute(2, 0, 1) / 255])
    network = torchvision_backend.load(options_of(file), precision)
    pixels = plain.transform([torch.from_numpy(image).permute(2, 0, 1) / 255])[0].tensors
    ours, theirs = (
        each.backbone(pixels.to(device() if each is network else "cpu"))["0"]
        for each in (network, plain)
    )
    assert (ours.cpu() - theirs).norm() < (1 - agreement) / 8 * theirs.norm()
    [[best, *_]] = torchvision_backend.run(network, [image])
    assert overlap(best.mask, expected["masks"][0, 0].numpy() > 0.5) > agreement
    assert network.roi_heads.box_predictor.bbox_pred.weight.dtype == torch.float32


def test_weights_that_do_not_fit_are_refused(tmp_path):
    state = torch.load(networks.torchvision_folder() / "model.pth")
    del state["backbone.body.bn1.bias"]
    torch.save(state, "short.pth")
    (tmp_path / "junk.pth").write_bytes(b"<html>")
    for file, message in (
        ("short.pth", "does not fit.*bn1.bias"),
        ("junk.pth", "not a checkpoint"),
    ):
        with pytest.raises(WeightsError, match=message):
            torchvision_backend.load(options_of(file), "f32")


def test_a_keyframe_in_which_nothing_is_found_gives_no_instances():
    network = torchvision_backend.load(
        options_of(networks.torchvision_folder() / "model.pth"), "f32"
    )
    network.roi_heads.score_thresh = 1
    assert torchvision_backend.run(network, [np.zeros((48, 64, 3), np.uint8)]) == [[]]
