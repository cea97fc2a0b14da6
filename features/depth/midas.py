"""MiDaS, as transformers' DPT. It reads a local folder, and contacts nobody."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from transformers import DPTForDepthEstimation, DPTImageProcessor
from transformers.utils import logging

from features.checkpoints import reading
from features.contract import Floats, Image, Runtime
from features.depth import DepthOptions
from features.depth.maps import fused
from features.networks.accelerating import accelerate, shared_network
from features.networks.device import device
from features.weights import WeightsError

_SECOND_SIZE = 1.5  # for fusion


def estimate(images: Sequence[Image], options: DepthOptions, runtime: Runtime) -> list[Floats]:
    """Each image's inverse depth, at the network's own size."""
    network, processor = shared_network(load, run, options, runtime), _processor(options)
    maps = network(inputs := [prepared(processor, image) for image in images])
    if not options.fuse:
        return maps
    mirrored = network([each[:, ::-1] for each in inputs])
    larger = network([prepared(processor, image, _SECOND_SIZE) for image in images])
    shrunk = [
        np.asarray(cv2.resize(fine, own.shape[::-1], interpolation=cv2.INTER_AREA), np.float32)
        for own, fine in zip(maps, larger, strict=True)
    ]
    return list(map(fused, zip(maps, (each[:, ::-1] for each in mirrored), shrunk, strict=True)))


def prepared(processor: Any, image: Image, scale: float = 1) -> Floats:
    """Resized and scaled as the checkpoint's own processor says; channels last."""
    size = {side: round(processor.size[side] * scale) for side in ("height", "width")}
    pixels = processor(image, size=size, input_data_format="channels_last", return_tensors="pt")
    return np.asarray(pixels["pixel_values"][0].permute(1, 2, 0))


def load(options: DepthOptions, precision: str) -> Any:
    logging.set_verbosity_error()
    with reading(folder := options.checkpoint.path()):
        network, report = DPTForDepthEstimation.from_pretrained(
            folder, local_files_only=True, output_loading_info=True, dtype=torch.float32
        )
    # The first fusion layer has nothing to fuse, so checkpoints may lack that branch.
    missing = [key for key in report["missing_keys"] if "layers.0.residual_layer1" not in key]
    if misfits := sorted([*missing, *report["unexpected_keys"]]):
        raise WeightsError(f"{folder.name} does not fit the network: {', '.join(misfits[:3])}")
    if options.fuse and network.config.is_hybrid:
        raise WeightsError(f"{folder.name} takes one input size, and depth.fuse needs two.")
    head = network.head.head
    accelerate(
        network, precision, [network.backbone or network.dpt, network.neck, head[0], head[2]]
    )
    return network


def run(network: Any, inputs: Sequence[Floats]) -> list[Floats]:
    batch = torch.from_numpy(np.stack(inputs)).to(device()).permute(0, 3, 1, 2)
    return list(network(batch).predicted_depth.cpu().numpy())


@cache
def _processor(options: DepthOptions) -> Any:
    with reading(folder := options.checkpoint.path()):
        return DPTImageProcessor.from_pretrained(folder, local_files_only=True)
