"""Mask R-CNN with a ResNet and FPN, on torchvision."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torchvision.models.detection import MaskRCNN, MaskRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.resnet import Bottleneck, ResNet
from torchvision.ops import FrozenBatchNorm2d

from features.checkpoints import reading
from features.contract import Image, Runtime
from features.keyframe_pass import Keyframe
from features.networks.accelerating import accelerate, fold, load_strictly, shared_network
from features.networks.device import device
from features.segmentation import SegmentationOptions
from features.segmentation.instance import MAX_ASPECT, Instance, instances, own_classes

_COCO = MaskRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]


def segment(
    keyframes: Sequence[Keyframe], options: SegmentationOptions, runtime: Runtime
) -> list[list[Instance]]:
    return shared_network(load, run, options, runtime)([each.image for each in keyframes])


def build(
    blocks: Sequence[int] = (3, 4, 6, 3),
    width: int = 64,
    channels: int = 256,
    hidden: int = 1024,
    classes: int = len(_COCO),
    norm: Any = FrozenBatchNorm2d,
    **options: Any,
) -> Any:
    """By default `maskrcnn_resnet50_fpn`, without its downloads."""
    resnet = ResNet(Bottleneck, list(blocks), width_per_group=width, norm_layer=norm)
    stages = {f"layer{number + 1}": str(number) for number in range(4)}
    return MaskRCNN(
        BackboneWithFPN(resnet, stages, [256, 512, 1024, 2048], channels),
        box_head=TwoMLPHead(channels * 7 * 7, hidden),
        box_predictor=FastRCNNPredictor(hidden, classes),
        mask_head=MaskRCNNHeads(channels, [channels] * 4, 1),
        mask_predictor=MaskRCNNPredictor(channels, channels, classes),
        **options,
    )


def load(options: SegmentationOptions, precision: str) -> Any:
    file = options.checkpoint.path()
    with reading(file):
        state = torch.load(file, "cpu", weights_only=True)
        state = state.get("model", state)  # as torchvision's training scripts save it
        sizes = _sizes(state)
    network = build(
        *sizes,
        # torchvision's checkpoint was trained without an epsilon.
        norm=FrozenBatchNorm2d if options.weights else partial(FrozenBatchNorm2d, eps=0),
        min_size=options.side_px,
        max_size=round(options.side_px * MAX_ASPECT),
        box_score_thresh=options.min_score,
    )
    load_strictly(network, state, file.name)
    for module in list(network.backbone.modules()):
        for (_, layer), (name, following) in pairwise(list(module.named_children())):
            if isinstance(following, FrozenBatchNorm2d):
                setattr(module, name, fold(layer, following))
    heads = network.roi_heads
    bulk = network.backbone, network.rpn.head.conv, heads.box_head, heads.mask_head
    accelerate(network, precision, bulk)
    return network


def run(network: Any, images: Sequence[Image]) -> list[list[Instance]]:
    inputs = [torch.from_numpy(image).to(device()).permute(2, 0, 1) / 255 for image in images]
    classes = network.roi_heads.box_predictor.cls_score.out_features
    names = _COCO if classes == len(_COCO) else own_classes(classes, person=1)
    return [
        instances(names, found["labels"], found["scores"], found["masks"][:, 0] > 0.5)
        for found in network(inputs)
    ]


def _sizes(state: Mapping[str, Tensor]) -> tuple[list[int], int, int, int, int]:
    """The file holds no configuration, but its tensors tell it."""
    blocks = [
        sum(f"backbone.body.layer{stage}.{block}.conv1.weight" in state for block in range(64))
        for stage in range(1, 5)
    ]
    width = len(state["backbone.body.layer1.0.conv1.weight"])
    classes, hidden = state["roi_heads.box_predictor.cls_score.weight"].shape
    return blocks, width, state["rpn.head.cls_logits.weight"].shape[1], hidden, classes
