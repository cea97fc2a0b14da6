"""The backbone's feature maps, on CUDA when there is a device."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
import safetensors.torch
import timm
import torch

from features.backbones import RESNET_18
from features.contract import Floats, Image
from features.networks.device import device
from features.tdd.layout import BACKBONE


@cache
def _backbone() -> Any:
    # The last stage is dilated, so that its maps are as fine as the paper's.
    network = timm.create_model(RESNET_18, output_stride=16)
    network.load_state_dict(safetensors.torch.load_file(BACKBONE.path()), strict=True)
    return network.eval().to(device())


def standardised(image: Image) -> Floats:
    statistics = _backbone().pretrained_cfg
    return np.asarray((image / 255 - statistics["mean"]) / statistics["std"], np.float32)


@torch.inference_mode()
def feature_maps(image: Floats, stages: Collection[int]) -> list[Floats]:
    """The output of each stage, after ReLU. Like `image`, they are (height, width, channels)."""
    batch = torch.from_numpy(image).to(device()).permute(2, 0, 1)[None]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # or the order of sums, and so the rows, would depend on the machine
    try:
        maps = _backbone().forward_intermediates(
            batch, list(stages), stop_early=True, intermediates_only=True
        )
    finally:
        torch.set_num_threads(threads)
    return [each[0].permute(1, 2, 0).contiguous().cpu().numpy() for each in maps]
