"""SCENET-3D: bilinear fusion of each keyframe's three descriptors, and a transformer over them."""

from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, softplus

from recognition.network import Inputs, Network, Task
from recognition.options import TrainOptions
from recognition.scenet_inputs import COLUMNS, DESCRIPTORS

_LAYERS, _DROPOUT = 6, 0.1
# In standard deviations.
_OUTLIER = 5
_TRAINING_OFFSET = 0.3  # drawn once a sample: people differ in build, and rooms in looks
# A room's descriptors all but name the clip, so a network that leans on them learns clips by heart.
_ROOM, _ROOM_KEPT, _ROOM_WEIGHT = slice(COLUMNS["objects"].start, None), 0.5, 0.15


class _Size(NamedTuple):
    width: int
    heads: int
    feed_forward: int
    head: int
    learning_rate: float


_SIZES = {"paper": _Size(768, 12, 3072, 512, 1e-4), "small": _Size(64, 4, 128, 64, 2e-3)}


class BilinearFusion(nn.Module):
    """Gives the sum before its activation."""

    def __init__(self, widths: list[int], width: int) -> None:
        super().__init__()
        self.widths = widths
        self.projections = nn.ModuleList(nn.Linear(each, width) for each in widths)
        self.pairs = nn.ModuleList(nn.Linear(width, width, False) for _ in combinations(widths, 2))
        self.strengths = nn.Parameter(torch.zeros(len(widths)))

    def forward(self, inputs: Tensor) -> Tensor:
        descriptors = torch.split(inputs, self.widths, dim=-1)
        each = [layer(own) for layer, own in zip(self.projections, descriptors, strict=True)]
        products = zip(self.pairs, combinations(each, 2), strict=True)
        paired = torch.stack([layer(one * other) for layer, (one, other) in products]).sum(dim=0)
        return torch.stack(each, dim=-1) @ softplus(self.strengths) + paired


class SceNet(Network):
    """(batch, keyframes, features) → class logits. A missing value counts as the mean."""

    mean: Tensor
    scale: Tensor

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__(task, options)
        features, classes, size = task.features, task.classes, _SIZES[options.size]
        self.learning_rate = size.learning_rate
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        widths = [sum(inputs.values()) for inputs in DESCRIPTORS.values()]
        self.fusion = BilinearFusion(widths, size.width)
        self.class_token = nn.Parameter(torch.zeros(1, 1, size.width))
        self.positions = nn.Parameter(0.02 * torch.randn(1 + options.keyframes, size.width))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    *size[:3], _DROPOUT, "gelu", batch_first=True, norm_first=True
                )
                for _ in range(_LAYERS)
            )
        )
        self.head = nn.Sequential(
            *(nn.Linear(size.width, size.head), nn.ReLU()),
            *(nn.Linear(size.head, size.head), nn.ReLU()),
            nn.Linear(size.head, classes),
        )

    def fit_scaling(self, inputs: Inputs) -> None:
        sequences = inputs["sequences"]
        mean = sequences.nanmean(dim=(0, 1))
        deviation = (sequences - mean).square().nanmean(dim=(0, 1)).sqrt()
        # A feature that training never saw vary is ignored.
        self.mean, self.scale = mean.nan_to_num(), torch.where(deviation > 1e-6, 1 / deviation, 0)

    def forward(self, sequences: Tensor) -> Tensor:
        inputs = ((sequences - self.mean) * self.scale).nan_to_num().clamp(-_OUTLIER, _OUTLIER)
        if self.training:
            inputs += _TRAINING_OFFSET * (self.scale > 0) * torch.randn_like(inputs[:, :1])
            inputs[..., _ROOM] *= torch.rand_like(inputs[:, :1, :1]) < _ROOM_KEPT
            inputs[..., _ROOM] += (self.scale[_ROOM] > 0) * torch.randn_like(inputs[..., _ROOM])
        inputs[..., _ROOM] *= _ROOM_WEIGHT
        tokens = [self.class_token.expand(len(inputs), 1, -1), gelu(self.fusion(inputs))]
        logits: Tensor = self.head(self.layers(torch.cat(tokens, dim=1) + self.positions)[:, 0])
        return logits
