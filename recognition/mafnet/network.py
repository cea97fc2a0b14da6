"""The whole network, and its three stages of training."""

from pathlib import Path

import torch
from torch import Tensor, nn

from features.layouts import LAYOUTS
from recognition.bilstm import RecurrentStream
from recognition.mafnet.fusion import GCNFusion, LSTMFusion, SumFusion, pooled
from recognition.mafnet.rgb import RGBStream
from recognition.network import Inputs, Network, Stage, Task, losses_of
from recognition.options import TrainOptions
from recognition.stgcn import GraphStream, prepared

_FUSIONS = {"gcn": GCNFusion, "lstm": LSTMFusion, "sum": SumFusion}


class _RecurrentOnJoints(nn.Module):
    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__()
        features = len(LAYOUTS[task.layout].joints) * task.features
        self.norm = nn.BatchNorm1d(features)
        self.blocks = nn.Sequential(stream := RecurrentStream(features, options))
        self.width = stream.width

    def forward(self, joints: Tensor) -> Tensor:
        states: Tensor = self.blocks(self.norm(joints.flatten(2).mT).mT)
        return states


class MAFNet(Network):
    """The GCN fusion reads an ST-GCN; the others read a Bi-LSTM."""

    def __init__(self, task: Task, options: TrainOptions, checkpoint: Path | None = None) -> None:
        super().__init__(task, options)
        stream = GraphStream if options.fusion == "gcn" else _RecurrentOnJoints
        self.skeleton = stream(task, options)
        self.rgb = RGBStream(options, checkpoint)
        self.skeleton_head = nn.Linear(self.skeleton.width, task.classes)
        self.rgb_head = nn.Sequential(nn.Dropout(0.5), nn.Linear(2 * self.rgb.width, task.classes))
        fusion = _FUSIONS.get(options.fusion)
        self.fusion = fusion and fusion(self.skeleton.width, self.rgb.width, task.classes)

    def precompute(self, inputs: Inputs) -> Inputs:
        views = self.rgb.precompute(inputs["pictures"], inputs["landmarks"])
        return {"sequences": inputs["sequences"], **views}

    def skeleton_alone(self, sequences: Tensor, **_: Tensor) -> Tensor:
        features = self.skeleton(prepared(self, sequences))
        logits: Tensor = self.skeleton_head(
            features.mean(dim=(2, 3)) if features.ndim > 2 else features
        )
        return logits

    def rgb_alone(self, sequences: Tensor, **views: Tensor) -> Tensor:
        logits: Tensor = self.rgb_head(pooled(*self.rgb(views, self.training)))
        return logits

    def forward(self, sequences: Tensor, **views: Tensor) -> Tensor:
        if self.fusion is None:
            streams = self.skeleton_alone(sequences), self.rgb_alone(sequences, **views)
            return torch.stack(streams).softmax(dim=2).mean(dim=0).log()
        skeleton = self.skeleton(prepared(self, sequences))
        logits: Tensor = self.fusion(skeleton, *self.rgb(views, self.training))
        return logits

    def stages(self) -> list[Stage]:
        size = self.rgb.size
        epochs = self.options.epochs or size.epochs
        rate, halving = self.options.learning_rate or size.learning_rate, size.halve_every
        skeleton, rgb = [self.skeleton, self.skeleton_head], [self.rgb.attention, self.rgb_head]
        stages = [
            Stage(losses_of(self.skeleton_alone), epochs, rate, halving, 0.2, lambda _: skeleton),
            Stage(losses_of(self.rgb_alone), epochs, rate, halving, 0.2, lambda _: rgb),
        ]
        if (fusion := self.fusion) is None:
            return stages
        fusing, tuning = max(epochs // 3, 2), max(epochs // 15, 1)

        def thawing(epoch: int) -> list[nn.Module]:
            """Nothing for three quarters of the stage, then block by block."""
            return [fusion, *self._top_blocks(4 * (epoch + 1) / fusing - 3)]

        everything = [fusion, self.skeleton, *self._top_blocks(1)]
        return [
            *stages,
            Stage(
                losses_of(self), fusing, rate / 4 if not halving else rate, halving, 0.2, thawing
            ),
            Stage(losses_of(self), tuning, rate / 10, halving, 0.2, lambda _: everything),
        ]

    def _top_blocks(self, share: float) -> list[nn.Module]:
        streams = list(self.skeleton.blocks), [*self.rgb.backbone.blocks(), self.rgb.attention]
        return [each for own in streams for each in own[::-1][: max(0, round(share * len(own)))]]
