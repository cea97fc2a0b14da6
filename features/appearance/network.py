"""Runs the backbone of `appearance`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from features.appearance import AppearanceOptions
from features.contract import Floats, Image, Runtime
from features.networks.accelerating import DEVICE, shared_network
from features.networks.backbone import as_maps, load_backbone, standardised


def feature_maps(
    pictures: Sequence[Image], options: AppearanceOptions, runtime: Runtime, at_once: int
) -> list[Floats]:
    runtime = replace(runtime, batch_size=max(runtime.batch_size, at_once))
    return shared_network(load, run, options, runtime)(pictures)


def load(options: AppearanceOptions, precision: str) -> Any:
    network = load_backbone(options.backbone, options.side_px, options.checkpoint.path())
    return network.to(DEVICE, torch.bfloat16 if precision == "bf16" else torch.float32)


def run(network: Any, pictures: Sequence[Image]) -> list[Floats]:
    batch = torch.from_numpy(np.stack(pictures)).to(DEVICE).permute(0, 3, 1, 2)
    features = network.forward_features(standardised(network, batch).to(next(network.parameters())))
    return list(as_maps(network, features).float().cpu().numpy())
