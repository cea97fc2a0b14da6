"""The RGB stream: a backbone's maps of the keyframes, under two attentions."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from features.crops import MARGINS_PX
from recognition.mafnet.backbone import Backbone
from recognition.mafnet.sizes import SIZES
from recognition.network import Inputs
from recognition.options import TrainOptions

_HEADS = 8
_SPREAD = 0.15  # of the skeleton's mask, in sides of the crop
_FINER = 4  # the mask is drawn this much finer than the map, and averaged down


class SelfAttention(nn.Module):
    """(batch, channels, height, width) → a mask (batch, 1, height, width)."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.queries_keys_values = nn.Linear(channels, 3 * width)
        self.to_mask = nn.Sequential(nn.Linear(width, width), nn.Linear(width, 1), nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        tokens = self.queries_keys_values(maps.flatten(2).mT)
        parts = tokens.unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(*parts)
        mask: Tensor = self.to_mask(heads.transpose(1, 2).flatten(2))
        return mask.reshape(len(maps), 1, *maps.shape[2:])


def skeleton_mask(places: Tensor, cells: int) -> Tensor:
    """A Gaussian of height 1 at each of `places` (batch, 2), which go from 0 to 1."""
    middles = (torch.arange(cells, device=places.device) + 0.5) / cells
    x, y = torch.exp(-0.5 * ((middles - places.T[..., None]) / _SPREAD) ** 2).unbind()
    return (y[:, :, None] * x[:, None, :])[:, None]


def recropped(
    pictures: Tensor, landmarks: Tensor, margins: Tensor, side_px: int
) -> tuple[Tensor, Tensor]:
    """Narrower crops of the widest, and the moving joint's place in them.

    `landmarks` (batch, 4, 2) are the joints' box, its widest margin and the moving joint, all in
    sides of the picture. `margins` (batch, 2) are shares of that margin.
    """
    first, last, widest, joint = landmarks.unbind(dim=1)
    low, high = (first - margins * widest).clamp(0, 1), (last + margins * widest).clamp(0, 1)
    theta = torch.cat([torch.diag_embed(high - low), (low + high - 1)[..., None]], dim=2)
    with torch.autocast(pictures.device.type, enabled=False):
        grid = functional.affine_grid(theta, [len(pictures), 3, side_px, side_px], False)
        crops = functional.grid_sample(pictures.float(), grid, "bilinear", "border", False)
    return crops, (joint - low) / (high - low)


class RGBStream(nn.Module):
    """Gives the maps under self-attention and under skeleton attention, averaged over keyframes."""

    is_tuned: Tensor

    def __init__(self, options: TrainOptions, checkpoint: Path | None) -> None:
        super().__init__()
        self.size, self.without = SIZES[options.size], options.without
        self.backbone = Backbone(
            options.backbone, self.size.side_px, self.size.tuned_blocks, checkpoint
        )
        self.width = self.backbone.width
        self.attention = SelfAttention(self.width, self.size.attention_width or self.width)
        self.register_buffer("is_tuned", torch.tensor(False))

    def precompute(self, pictures: Tensor, landmarks: Tensor) -> Inputs:
        """Of `pictures` (samples, keyframes, 3, side, side)."""
        if self.size.random_margins:
            return {"pictures": pictures, "landmarks": landmarks}
        views = {"below": self.backbone.below_each(pictures), "landmarks": landmarks}
        if not self.is_tuned:
            below = (own.to(self.is_tuned.device).float() for own in views["below"])
            views["above"] = torch.stack(
                [self.backbone.above(own).bfloat16().cpu() for own in below]
            )
        return views

    def forward(self, views: Inputs, is_training: bool) -> tuple[Tensor, Tensor]:
        count, keyframes = views["landmarks"].shape[:2]
        if is_training and 0 < self.size.keyframes_at_once < keyframes:
            chosen = torch.rand(count, keyframes).argsort()[:, : self.size.keyframes_at_once]
            views = {
                name: each[torch.arange(count)[:, None], chosen] for name, each in views.items()
            }
        maps, places = self._maps({k: v.flatten(0, 1) for k, v in views.items()}, is_training)
        by_self = by_skeleton = maps
        if "self_attention" not in self.without:
            by_self = maps * self.attention(maps)
        if "skeleton_attention" not in self.without:
            mask = skeleton_mask(places, _FINER * maps.shape[-1])
            by_skeleton = maps * functional.avg_pool2d(mask, _FINER)
        shape = count, -1, *maps.shape[1:]
        return by_self.reshape(shape).mean(dim=1), by_skeleton.reshape(shape).mean(dim=1)

    def masks(self, views: Inputs) -> dict[str, Tensor]:
        """Each attention that it has, over the samples' keyframes in turn."""
        maps, places = self._maps({k: v.flatten(0, 1) for k, v in views.items()}, False)
        masks = {
            "self_attention": self.attention(maps),
            "skeleton_attention": skeleton_mask(places, _FINER * maps.shape[-1]),
        }
        return {name: mask[:, 0] for name, mask in masks.items() if name not in self.without}

    def _maps(self, views: Inputs, is_training: bool) -> tuple[Tensor, Tensor]:
        landmarks = views["landmarks"]
        if "pictures" in views:
            least, usual, most = MARGINS_PX
            margins = torch.full_like(landmarks[:, 0], usual)
            if is_training and "augmentation" not in self.without:
                margins.uniform_(least, most)
            crops, places = recropped(
                views["pictures"], landmarks, margins / most, self.size.side_px
            )
            return self.backbone.above(self.backbone.below(crops)), places
        if is_training and any(each.requires_grad for each in self.backbone.top.parameters()):
            self.is_tuned.fill_(True)
        if self.is_tuned:
            return self.backbone.above(views["below"].float()), landmarks[:, 3]
        return views["above"].float(), landmarks[:, 3]
