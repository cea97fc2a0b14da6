"""Several small temporal convolutional networks, which share each batch and its features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.augmentation import evenly, mirrored, warped
from recognition.auto.bodies import Body, convolution
from recognition.network import LABEL_SMOOTHING, Inputs, Network, Task
from recognition.options import TrainOptions

_SAMPLES_TO_SEE = 300_000  # in all epochs, so that a large data set takes fewer
FOLDS = 3  # each of the first members leaves one out, so that its scores there can be trusted
_MEMBERS, _WIDTH, _STEPS = 5, 64, 32
_BLOCKS, _HALVING_BLOCKS = 5, (0, 2)
# People cut their clips loosely, so the activity may lie anywhere in one.
_WARP = {"unevenness": 0.7, "cut": 0.15, "held": 0.3}
_TEST_CROPS = ((0, 1), (-0.15, 1.3), (0.05, 0.9))
_SIDES_WEIGHT = 0.1


class Committee(Network):
    """Half of what it learns from is mirrored, which blinds it to left and right.

    So for each class it also learns whether a sample is as that class was filmed, or mirrored.
    """

    learning_rate = 5e-3
    weight_decay = 0.1

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__(task, options)
        self.body, width = Body(task), _MEMBERS * _WIDTH
        self.stem = convolution(self.body.width, width, 1, 1)
        self.blocks = nn.ModuleList(convolution(width, width, 3, _MEMBERS) for _ in range(_BLOCKS))
        self.head = nn.Sequential(
            nn.Dropout(0.3), nn.Conv1d(2 * width, _MEMBERS * 2 * task.classes, 1, groups=_MEMBERS)
        )

    def forward(self, sequences: Tensor) -> Tensor:
        """(batch, members, 2, classes): the log chances of each class, and of the sample's side."""
        scores = []
        views = [False] if "augmentation" in self.options.without else [False, True]
        for flipped in torch.tensor(views, device=sequences.device):
            seen = mirrored(sequences, self.body.counterparts, flipped)
            for crop in _TEST_CROPS:
                classes, as_filmed = self._logits(evenly(seen, _STEPS, *crop))
                side = functional.logsigmoid(torch.where(flipped, -as_filmed, as_filmed))
                scores.append(torch.stack([classes.log_softmax(dim=2), side], dim=2))
        return torch.stack(scores).mean(dim=0)

    def losses(self, inputs: Inputs, targets: Tensor) -> Tensor:
        flipped = torch.zeros_like(targets, dtype=torch.bool)
        if "augmentation" in self.options.without:
            sequences = evenly(inputs["sequences"], _STEPS)
        else:
            flipped = torch.rand(len(targets), device=targets.device) < 0.5
            sequences = self.body.varied(warped(inputs["sequences"], _STEPS, **_WARP), flipped)
        classes, as_filmed = self._logits(sequences)
        targets = targets[:, None].expand(-1, _MEMBERS)
        losses = functional.cross_entropy(
            classes.mT, targets, reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        as_filmed = as_filmed.gather(2, targets[..., None])[..., 0]
        sides = functional.softplus(torch.where(flipped[:, None], as_filmed, -as_filmed))
        is_seen = inputs["folds"][:, None] != torch.arange(_MEMBERS, device=targets.device)
        return (is_seen * (losses + _SIDES_WEIGHT * sides)).sum(dim=1)

    def _logits(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.stem(self.body(sequences))
        for number, block in enumerate(self.blocks):
            maps = maps + block(maps)
            if number in _HALVING_BLOCKS:
                maps = functional.max_pool2d(maps, (1, 2))
        summary = torch.stack([maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))], dim=2)
        logits = self.head(summary.flatten(1)[..., None]).reshape(len(maps), _MEMBERS, 2, -1)
        return logits[:, :, 0], logits[:, :, 1]


def usual_epochs(samples: int, axes: int) -> int:
    """Bodies in space are turned further, and so take longer to learn."""
    return min(200 if axes == 3 else 100, max(20, _SAMPLES_TO_SEE // samples))
