"""Any of timm's networks, as a map of features. It reads a local file, and contacts nobody."""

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
    for classifier in {"pre_logits", "head", "fc", "classifier"} & dict(
        network.named_children()
    ).keys():
        setattr(network, classifier, torch.nn.Identity())  # six sevenths of VGG19
    return network.eval().requires_grad_(False)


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
        side = round(patches.shape[1] ** 0.5)
        return patches.reshape(len(patches), side, side, -1).permute(0, 3, 1, 2)
    is_channels_last = getattr(network, "output_fmt", None) == "NHWC"
    return features.permute(0, 3, 1, 2) if is_channels_last else features
