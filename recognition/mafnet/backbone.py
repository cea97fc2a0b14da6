"""A timm network cut in two: a trunk that never learns, and the blocks above it."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from features.networks.backbone import as_maps, load_backbone, standardised

_REMEMBERED_BYTES = 1 << 30

# What trunks gave, by the digests of their weights and pictures. Folds and seeds share it.
_remembered: dict[tuple[bytes, bytes], Tensor] = {}


class Backbone(nn.Module):
    def __init__(self, name: str, side_px: int, blocks: int, checkpoint: Path | None) -> None:
        super().__init__()
        self.trunk = load_backbone(name, side_px, checkpoint)
        self.top = nn.Sequential(*_take_top(self.trunk, side_px, blocks))
        self.width = self.above(self.below(torch.zeros(1, 3, side_px, side_px))).shape[1]

    def blocks(self) -> list[nn.Module]:
        return [each for each in self.top if _learns(each)]

    @torch.no_grad()
    def below(self, pictures: Tensor) -> Tensor:
        """Of RGB (batch, 3, side, side) from 0 to 255."""
        features: Tensor = self.trunk.forward_features(standardised(self.trunk, pictures))
        return features

    def above(self, features: Tensor) -> Tensor:
        """(batch, width, height, width)."""
        return as_maps(self.trunk, self.top(features.clone()))  # its first step may be in place

    def below_each(self, samples: Tensor) -> Tensor:
        """`below` of each sample's pictures, in half the memory."""
        trunk = _digest(self.trunk.state_dict().values())
        device, found = next(self.parameters()).device, []
        for pictures in samples:
            if (features := _remembered.get(key := (trunk, _digest([pictures])))) is None:
                features = self.below(pictures.to(device)).bfloat16().cpu()
                if len(_remembered) * features.nbytes < _REMEMBERED_BYTES:
                    _remembered[key] = features
            found.append(features)
        return torch.stack(found)


def _digest(tensors: Iterable[Tensor]) -> bytes:
    return hashlib.sha256(b"".join(each.cpu().numpy().tobytes() for each in tensors)).digest()


def _take_top(network: Any, side_px: int, blocks: int) -> list[nn.Module]:
    """Removes the last steps of `forward_features`, as far as each feeds the next and no other."""
    calls: list[tuple[nn.Module, str, Any, Any]] = []
    hooks = [
        getattr(parent, name).register_forward_hook(
            lambda _, given, result, at=(parent, name): calls.append((*at, given, result))
        )
        for parent, name in _steps(network)
    ]
    wanted = network.forward_features(torch.zeros(1, 3, side_px, side_px))
    for hook in hooks:
        hook.remove()
    top: list[nn.Module] = []
    for parent, name, given, result in reversed(calls):
        if result is not wanted or len(given) != 1 or sum(map(_learns, top)) == blocks:
            break
        top.insert(0, getattr(parent, name))
        setattr(parent, name, nn.Identity())
        [wanted] = given
    return top


def _steps(parent: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    for name, child in parent.named_children():
        yield from _steps(child) if type(child) is nn.Sequential else [(parent, name)]


def _learns(module: nn.Module) -> bool:
    """A normalisation alone does not count as a block."""
    return any(each.ndim > 1 for each in module.parameters())
