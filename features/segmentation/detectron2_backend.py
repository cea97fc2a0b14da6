"""Mask R-CNN on Detectron2, with the checkpoint that SCENET-3D's paper uses."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import MetadataCatalog
from detectron2.data.transforms import ResizeShortestEdge
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling import build_model

from features.checkpoints import reading
from features.contract import Image, Runtime
from features.keyframe_pass import Keyframe
from features.networks.accelerating import accelerate, fold, load_strictly, shared_network
from features.networks.device import device
from features.segmentation import SegmentationOptions
from features.segmentation.instance import MAX_ASPECT, Instance, instances, own_classes

CONFIG = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x.yaml"
_COCO = MetadataCatalog.get("coco_2017_val").thing_classes


def segment(
    keyframes: Sequence[Keyframe], options: SegmentationOptions, runtime: Runtime
) -> list[list[Instance]]:
    return shared_network(load, run, options, runtime)([each.image for each in keyframes])


def load(options: SegmentationOptions, precision: str) -> Any:
    file, config = options.checkpoint.path(), get_cfg()
    own = file.with_name("config.yaml")
    with reading(file):
        yaml = str(own) if options.weights else model_zoo.get_config_file(CONFIG)
        config.merge_from_file(yaml, allow_unsafe=False)
        state = _state(file)
    config.MODEL.DEVICE = "cpu"
    config.MODEL.ROI_HEADS.SCORE_THRESH_TEST = options.min_score
    network = build_model(config)
    load_strictly(network, state, file.name)
    network.eval()
    for layer in list(network.modules()):
        if isinstance(getattr(layer, "norm", None), FrozenBatchNorm2d | torch.nn.BatchNorm2d):
            layer.norm = fold(layer, layer.norm)
    heads = network.roi_heads
    bulk = [network.backbone, network.proposal_generator.rpn_head.conv, heads.box_head]
    accelerate(network, precision, [*bulk, *heads.mask_head.conv_norm_relus])
    network.resizing = ResizeShortestEdge(options.side_px, round(options.side_px * MAX_ASPECT))
    return network


def run(network: Any, images: Sequence[Image]) -> list[list[Instance]]:
    inputs = []
    for image in images:
        ordered = image[..., ::-1] if network.input_format == "BGR" else image
        resized = network.resizing.get_transform(image).apply_image(ordered)
        tensor = torch.from_numpy(resized.copy()).permute(2, 0, 1)  # 0 to 255
        inputs.append({"image": tensor.to(device()), "height": len(image), "width": image.shape[1]})
    classes = network.roi_heads.num_classes
    names = _COCO if classes == len(_COCO) else own_classes(classes, person=0)
    found = (each["instances"] for each in network(inputs))
    return [instances(names, each.pred_classes, each.scores, each.pred_masks) for each in found]


class _ArraysOnly(pickle.Unpickler):
    """The model zoo's files are pickles, which could otherwise run any code."""

    def find_class(self, module: str, name: str) -> Any:
        is_array = module.split(".")[0] == "numpy" and name in _ARRAY_NAMES
        if is_array or (module, name) in {("collections", "OrderedDict"), ("_codecs", "encode")}:
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        raise pickle.UnpicklingError(f"it holds a {module}.{name}, and not only arrays")


_ARRAY_NAMES = {"ndarray", "dtype", "_reconstruct", "_frombuffer", "scalar"}


def _state(file: Path) -> dict[str, torch.Tensor]:
    if file.suffix == ".pkl":
        with file.open("rb") as opened:
            saved = _ArraysOnly(opened, encoding="latin1").load()
    else:
        saved = torch.load(file, "cpu", weights_only=True)
    # Old checkpoints hold constants that the network now takes from its configuration.
    return {
        name: torch.as_tensor(value)
        for name, value in saved.get("model", saved).items()
        if "cell_anchors" not in name and not name.startswith("pixel_")
    }
