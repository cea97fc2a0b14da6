from functools import partial

import numpy as np
import pytest
import torch

from features.backbones import RESNET_18, VGG_19, backbone_weights
from features.layouts import COCO
from recognition.checkpoints import unpack_tensors
from recognition.classifier import Classifier, Labelled
from recognition.mafnet.backbone import Backbone
from recognition.mafnet.fusion import GCNFusion, LSTMFusion
from recognition.mafnet.network import MAFNet
from recognition.mafnet.rgb import SelfAttention, recropped, skeleton_mask
from recognition.network import Task
from recognition.options import TrainOptions
from recognition.packing import nested
from recognition.watcher import Watcher
from tests.support import Keeper, reaching

LABELS = ["left red", "left green", "right red", "right green"] * 4


def clips(seed, keyframes=1, side_px=128):
    """The skeleton tells half of each label, and the picture the other half."""
    pictures = np.full((16, keyframes, 3, side_px, side_px), 10 * seed)
    joints = []
    for number, (side, colour) in enumerate(map(str.split, LABELS)):
        pictures[number, :, int(colour == "green"), 30:90, 30:90] = 255
        own = reaching(f"{side}_wrist", 99 * seed + number, COCO, 2)
        joints.append(own - own.mean(axis=(0, 1)))
    landmarks = np.tile([[0.3, 0.3], [0.7, 0.7], [0.3, 0.3], [0.5, 0.5]], (16, keyframes, 1, 1))
    arrays = {"sequences": np.float32(joints), "landmarks": np.float32(landmarks)}
    return Labelled(arrays | {"pictures": pictures.astype(np.uint8)}, LABELS, COCO.name)


def fitted(watcher=None, **changes):
    small = {"backbone": RESNET_18, "units": 64, "layers": 1, "steps": 8, "batch_size": 8}
    build = partial(MAFNet, checkpoint=backbone_weights(RESNET_18).path())
    return Classifier.fit(
        build, clips(0), None, TrainOptions(**small | changes), watcher or Watcher()
    )


@pytest.mark.parametrize("fusion", ["gcn", "lstm", "decision", "sum"])
def test_each_fusion_learns_what_neither_stream_knows_alone_and_survives_being_saved(fusion):
    classifier, new = fitted(fusion=fusion, epochs=36), clips(1)
    chances = classifier.chances(new.arrays)
    assert np.mean(np.array(classifier.classes)[chances.argmax(axis=1)] == LABELS) > 0.8
    loaded = Classifier.from_bytes(MAFNet, classifier.to_bytes())
    assert loaded.chances(new.arrays) == pytest.approx(chances, abs=1e-5)


def test_each_stage_leaves_the_frozen_parts_as_they_were_and_can_be_resumed():
    def changed(first, last):
        before, after = (
            nested(unpack_tensors(keeper.states[n])[0])["network"] for n in (first, last)
        )
        names = (name for name in before if not torch.equal(before[name], after[name]))
        return {".".join(n.split(".")[: {"rgb.b": 3, "rgb.a": 2}.get(n[:5], 1)]) for n in names}

    unbroken = fitted(keeper := Keeper(), epochs=12)  # the stages end at 12, 24, 28 and 29
    assert changed(1, 12) == {"skeleton", "skeleton_head"}
    assert changed(12, 24) == {"rgb.attention", "rgb_head"}
    assert changed(24, 27) == {"fusion"}
    assert changed(28, 29) == {"fusion", "skeleton", "rgb.attention", "rgb.backbone.top"}
    for epoch in (24, 26):
        resumed = fitted(Keeper(keeper.states[epoch]), epochs=12)
        torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict())


def test_mixed_precision_trains_to_nearly_the_same_place():
    chances = [
        fitted(fusion="decision", epochs=3, precision=precision).chances(clips(1).arrays)
        for precision in ("f32", "bf16")
    ]
    assert 0 < np.abs(np.subtract(*chances)).max() < 0.1


def test_the_papers_size_learns_through_all_of_vgg19():
    network = MAFNet(Task(2, 4, COCO.name), TrainOptions(size="paper", backbone=VGG_19))
    assert (len(network.rgb.backbone.blocks()), network.rgb.width) == (16, 512)
    inputs = {name: torch.tensor(each[:1]) for name, each in clips(0, side_px=280).arrays.items()}
    network.requires_grad_(True)(**network.precompute(inputs))[0, 0].backward()
    assert network.rgb.backbone.blocks()[0].weight.grad.any()


@pytest.mark.parametrize("name", ["resnet10t", "test_vit", "test_convnext", "test_efficientnet"])
def test_any_timm_network_is_cut_without_changing_what_it_computes(name):
    pictures, built = 255 * torch.rand(2, 3, 64, 64), []
    for blocks in (0, 2):
        torch.manual_seed(0)
        built.append(Backbone(name, 64, blocks, None).eval())
    whole, cut = (each.above(each.below(pictures)) for each in built)
    torch.testing.assert_close(whole, cut)
    assert (len(built[1].blocks()), cut.shape[1]) == (2, built[1].width)


def test_self_attention_only_dims():
    mask = SelfAttention(32, 16)(torch.randn(2, 32, 7, 7))
    assert mask.shape == (2, 1, 7, 7)
    assert 0 < mask.min() < mask.max() < 1


def test_the_skeleton_mask_is_1_at_the_joint_and_falls_as_a_gaussian():
    [[mask]] = skeleton_mask(torch.tensor([[0.205, 0.605]]), 100)
    assert [mask[60, 20], mask[60, 35]] == pytest.approx([1, np.exp(-0.5)], abs=1e-4)


def test_a_narrower_crop_keeps_the_joint_on_its_pixel():
    pictures = torch.zeros(1, 3, 100, 100)
    pictures[..., 39:41, 59:61] = 1
    landmarks = torch.tensor([[[0.3, 0.3], [0.7, 0.7], [0.3, 0.3], [0.6, 0.4]]])
    crop, [place] = recropped(pictures, landmarks, torch.tensor([[1 / 3, 2 / 3]]), 200)
    assert crop[0, 0, int(200 * place[1]), int(200 * place[0])] == 1
    assert place.tolist() == pytest.approx([2 / 3, 3 / 8])


def test_the_lstm_fusion_ignores_the_image_when_its_share_is_1():
    fusion, skeleton = LSTMFusion(4, 3, 2).eval(), torch.randn(1, 4)
    fusion.skeleton_logit.data.fill_(99)
    torch.testing.assert_close(*(fusion(skeleton, *torch.randn(2, 1, 3, 7, 7)) for _ in range(2)))


def test_the_gcn_fusions_mask_sums_to_1_over_cells_and_joints():
    fusion = GCNFusion(256, 512, 2)
    positions = fusion.positions(torch.randn(1, 256, 3, 17), *torch.randn(2, 1, 512, 7, 7))
    assert positions.shape == (1, 49 + 17, 768)
    torch.testing.assert_close(fusion.relevance(positions).sum(dim=1), torch.ones(1, 768))
