"""The spatial-temporal graph convolutional network of Yan et al., for any joint layout."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from features.contract import Floats
from features.layouts import LAYOUTS, Layout
from recognition.augmentation import cropped, evenly, mirrored, rotated
from recognition.network import Network, Task
from recognition.options import TrainOptions

_SHORTEST_CROP = 0.8
_NOISE = 0.03  # in torso lengths: a hundredth of a body


class _Size(NamedTuple):
    widths: tuple[int, ...]  # a block that widens the one before it also halves the steps
    dropout: float
    learning_rate: float


_SIZES = {
    "paper": _Size((64,) * 4 + (128,) * 3 + (256,) * 3, 0.5, 1e-3),
    "small": _Size((16, 32, 32, 64), 0, 1e-2),
}


def partitions(layout: Layout) -> Floats:
    """(3, from, to): each joint itself, its neighbours towards the neck, and those away from it."""
    joined = np.eye(len(layout.joints))
    for one, other in layout.edges:
        joined[one, other] = joined[other, one] = 1
    hops = shortest_path(joined, unweighted=True, indices=layout.neck).min(axis=0)
    itself, farther = np.eye(len(joined), dtype=bool), hops[:, None] > hops
    kinds = np.stack([itself, ~itself & ~farther, farther])
    return np.asarray(kinds * joined / joined.sum(axis=0), np.float32)


class Block(nn.Module):
    """(batch, channels, steps, joints) to the same."""

    graph: Tensor

    def __init__(self, graph: Tensor, before: int, width: int, dropout: float | None) -> None:
        """The first block has neither `dropout` nor a residual."""
        super().__init__()
        stride = 1 if dropout is None or before == width else 2
        self.register_buffer("graph", graph.clone())
        self.importance = nn.Parameter(torch.ones_like(graph))
        self.spatial = nn.Conv2d(len(graph) * before, width, 1)
        self.temporal = nn.Sequential(
            *(nn.BatchNorm2d(width), nn.ReLU()),
            nn.Conv2d(width, width, (9, 1), (stride, 1), (4, 0)),
            *(nn.BatchNorm2d(width), nn.Dropout(dropout or 0)),
        )
        self.residual: nn.Module | None = None if dropout is None else nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(before, width, 1, (stride, 1))
            self.residual = nn.Sequential(shortcut, nn.BatchNorm2d(width))

    def forward(self, maps: Tensor) -> Tensor:
        # With channels last, all three partitions are one product and nothing is transposed.
        graph = (self.graph * self.importance).permute(2, 0, 1).flatten(0, 1)
        last = maps.permute(0, 2, 3, 1)
        gathered = (graph @ last).reshape(*last.shape[:3], -1).permute(0, 3, 1, 2)
        result: Tensor = self.temporal(self.spatial(gathered))
        return (result + self.residual(maps) if self.residual else result).relu()


class GraphStream(nn.Module):
    """(batch, steps, joints, axes) → (batch, width, steps / 4, joints)."""

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__()
        size, graph = _SIZES[options.size], torch.from_numpy(partitions(LAYOUTS[task.layout]))
        self.width = size.widths[-1]
        self.norm = nn.BatchNorm1d(graph.shape[1] * task.features)
        befores = (task.features, *size.widths)
        self.blocks = nn.Sequential(
            *(
                Block(graph, befores[number], width, size.dropout if number else None)
                for number, width in enumerate(size.widths)
            )
        )

    def forward(self, joints: Tensor) -> Tensor:
        normalised = self.norm(joints.flatten(2).flatten(0, 1)).reshape(joints.shape)
        maps: Tensor = self.blocks(normalised.permute(0, 3, 1, 2))
        return maps


def prepared(network: Network, joints: Tensor) -> Tensor:
    """`train.steps` of each skeleton, with MAF-Net's augmentation while it trains."""
    options = network.options
    if not network.training or "augmentation" in options.without:
        return evenly(joints, options.steps)
    joints = cropped(joints, options.steps, _SHORTEST_CROP)
    if options.mirror:
        half = torch.rand(len(joints), device=joints.device) < 0.5
        joints = mirrored(joints, LAYOUTS[network.task.layout].mirrored, half)
    joints = rotated(joints, [options.rotation_deg] * 3, options.yaw_deg)
    return joints + _NOISE * torch.randn_like(joints)


class STGCN(Network):
    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__(task, options)
        self.learning_rate = _SIZES[options.size].learning_rate
        self.stream = GraphStream(task, options)
        self.head = nn.Linear(self.stream.width, task.classes)

    def forward(self, sequences: Tensor) -> Tensor:
        logits: Tensor = self.head(self.stream(prepared(self, sequences)).mean(dim=(2, 3)))
        return logits
