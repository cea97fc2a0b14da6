"""Any of timm's networks, as a map of features. It reads a local file, and contacts nobody."""

import math
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor

from features.checkpoints import reading
from features.weights import WeightsError


def load_backbone(name: str, side_px: int, checkpoint: Path | None) -> Any:
    """Without a checkpoint it is a shell for weights that the caller has."""
    if not timm.is_model(name):
        raise WeightsError(f"timm has no network {name!r}.")
    described: Any = timm.get_pretrained_cfg(name.partition(".")[0])
    size: dict[str, Any] = {"img_size": side_px} if described and described.fixed_input_size else {}
    if checkpoint is None:
        network = timm.create_model(name, **size)
    else:
        file = checkpoint / "model.safetensors" if checkpoint.is_dir() else checkpoint
        if file.suffix != ".safetensors":
            raise WeightsError(f"{file} must be a .safetensors file.")
        with reading(file):
            source = {"file": str(file), "custom_load": False}
            network = timm.create_model(name, True, pretrained_cfg_overlay=source, **size)
    for child, _ in list(network.named_children()):
        if child in ("pre_logits", "head", "fc", "classifier"):  # six sevenths of VGG19
            setattr(network, child, torch.nn.Identity())
    return network.eval().requires_grad_(False)


class Mapper(torch.nn.Module):
    """From RGB (batch, side, side, 3), from 0 to 255, to maps (batch, channels, height, width)."""

    def __init__(self, network: Any, precision: str) -> None:
        super().__init__()
        self.network = network.bfloat16() if precision == "bf16" else network

    def forward(self, pictures: Tensor) -> Tensor:
        weight = next(self.network.parameters())
        batch = standardised(self.network, pictures.to(weight.device).permute(0, 3, 1, 2))
        return as_maps(self.network, self.network.forward_features(batch.to(weight.dtype))).float()


def standardised(network: Any, pictures: Tensor) -> Tensor:
    """Of RGB (batch, 3, height, width) from 0 to 255."""
    mean, deviation = (
        torch.tensor(network.pretrained_cfg[key], device=pictures.device)[:, None, None]
        for key in ("mean", "std")
    )
    return (pictures / 255 - mean) / deviation


def as_maps(network: Any, features: Tensor) -> Tensor:
    """What `forward_features` gives of a square picture, as (batch, channels, height, width)."""
    if features.ndim == 3:
        patches = features[:, getattr(network, "num_prefix_tokens", 0) :]
        side = math.isqrt(patches.shape[1])
        return torch.unflatten(patches, 1, (side, side)).permute(0, 3, 1, 2)
    is_channels_last = getattr(network, "output_fmt", None) == "NHWC"
    return features.permute(0, 3, 1, 2) if is_channels_last else features
