"""The ways to join the streams. Each takes the skeleton's features and the two attended maps."""

import torch
from torch import Tensor, nn

_WIDTH = 256


def pooled(by_self: Tensor, by_skeleton: Tensor) -> Tensor:
    return torch.cat([by_self, by_skeleton], dim=1).amax(dim=(2, 3))


class SumFusion(nn.Module):
    def __init__(self, skeleton: int, rgb: int, classes: int) -> None:
        super().__init__()
        self.from_skeleton = nn.Linear(skeleton, _WIDTH)
        self.from_rgb = nn.Linear(2 * rgb, _WIDTH)
        self.head: nn.Module = nn.Linear(_WIDTH, classes)

    def mixed(self, skeleton: Tensor, rgb: Tensor) -> Tensor:
        return skeleton + rgb

    def forward(self, skeleton: Tensor, *attended: Tensor) -> Tensor:
        projected = self.from_skeleton(skeleton), self.from_rgb(pooled(*attended))
        logits: Tensor = self.head(self.mixed(*projected))
        return logits


class LSTMFusion(SumFusion):
    def __init__(self, skeleton: int, rgb: int, classes: int) -> None:
        super().__init__(skeleton, rgb, classes)
        self.skeleton_logit = nn.Parameter(torch.zeros(()))
        self.head = nn.Sequential(
            *(nn.Dropout(0.5), nn.Linear(_WIDTH, _WIDTH), nn.ELU()), _two_layers(_WIDTH, classes)
        )

    def mixed(self, skeleton: Tensor, rgb: Tensor) -> Tensor:
        share = self.skeleton_logit.sigmoid()
        return share * skeleton + (1 - share) * rgb


class GCNFusion(nn.Module):
    def __init__(self, skeleton: int, rgb: int, classes: int) -> None:
        super().__init__()
        width = skeleton + rgb
        self.relevance = nn.Sequential(
            nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Softmax(dim=1)
        )
        self.head = _two_layers(width, classes)

    def positions(self, skeleton: Tensor, by_self: Tensor, by_skeleton: Tensor) -> Tensor:
        """Each cell and each joint beside the other stream's maximum: (batch, positions, width)."""
        cells, joints = ((by_self + by_skeleton) / 2).flatten(2).mT, skeleton.amax(dim=2).mT
        rgb, body = (each.amax(dim=1, keepdim=True) for each in (cells, joints))
        of_cells = torch.cat([cells, body.expand(-1, cells.shape[1], -1)], dim=2)
        of_joints = torch.cat([rgb.expand(-1, joints.shape[1], -1), joints], dim=2)
        return torch.cat([of_cells, of_joints], dim=1)

    def forward(self, *streams: Tensor) -> Tensor:
        positions = self.positions(*streams)
        logits: Tensor = self.head((self.relevance(positions) * positions).sum(dim=1))
        return logits


def _two_layers(width: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, classes))
