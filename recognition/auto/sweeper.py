"""Labels every step of a long stretch, which shows where activities begin and end."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.augmentation import at_places, mirrored
from recognition.auto.bodies import Body, as_sequences, convolution
from recognition.classifier import Classifier, Labelled
from recognition.imbalance import class_weights
from recognition.network import LABEL_SMOOTHING, Inputs, Network, Task
from recognition.options import TrainOptions
from recognition.skeletons import Skeleton
from recognition.timelines import Course
from recognition.watcher import Watcher

_MEMBERS, _WIDTH = 3, 64
_SPACINGS = (1, 2, 4, 8, 16, 1)
_SEEN_SHARE, _PACE = 0.6, 0.3  # of a stretch in one step of training; its log's greatest change
_STRETCHES_TO_SEE = 30_000


class Sweeper(Network):
    learning_rate = 5e-3
    weight_decay = 0.1

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__(task, options)
        self.body, width = Body(task), _MEMBERS * _WIDTH
        self.stem = convolution(self.body.width, width, 1, 1)
        self.blocks = nn.ModuleList(convolution(width, width, 3, _MEMBERS, n) for n in _SPACINGS)
        self.head = nn.Sequential(
            nn.Dropout2d(0.2), nn.Conv2d(width, _MEMBERS * task.classes, 1, groups=_MEMBERS)
        )

    def forward(self, sequences: Tensor) -> Tensor:
        """Log chances (batch, steps, classes)."""
        views = [sequences]
        if "augmentation" not in self.options.without:
            views.append(mirrored(sequences, self.body.counterparts, sequences.new_ones(1).bool()))
        return torch.cat([self._logits(each).log_softmax(dim=1) for each in views], 2).mean(2).mT

    def losses(self, inputs: Inputs, targets: Tensor) -> Tensor:
        """Each step has a target of its own, in place of the stretch's."""
        sequences, targets, weights = (inputs[name] for name in ("sequences", "steps", "weights"))
        if "augmentation" not in self.options.without:
            start, pace, side = torch.rand(3, len(sequences), 1, device=sequences.device)
            length = _SEEN_SHARE * (_PACE * (2 * pace - 1)).exp()
            steps = torch.linspace(0, 1, int(_SEEN_SHARE * sequences.shape[1]), device=start.device)
            places = start * (1 - length) + length * steps
            sequences, targets, weights = (
                at_places(x, places) for x in (sequences, targets, weights)
            )
            sequences = self.body.varied(sequences, side < 0.5)
        losses = functional.cross_entropy(
            self._logits(sequences),
            targets[:, None].expand(-1, _MEMBERS, -1),
            reduction="none",
            label_smoothing=LABEL_SMOOTHING,
        )
        return (losses.sum(dim=1) * weights).mean(dim=1)

    def _logits(self, sequences: Tensor) -> Tensor:
        """(batch, classes, members, steps)."""
        maps = self.stem(self.body(sequences))
        for block in self.blocks:
            maps = maps + block(maps)
        logits: Tensor = self.head(maps)
        return logits.reshape(len(maps), _MEMBERS, self.task.classes, -1).transpose(1, 2)


def fit_sweeper(
    stretches: Sequence[Skeleton],
    labels: Sequence[Sequence[str]],
    options: TrainOptions,
    watcher: Watcher,
) -> Classifier:
    """Each step has a label, which is empty if it is not known."""
    given = np.array(labels)
    classes = np.unique(given[known := given != ""])
    steps = np.where(known, classes.searchsorted(given), 0)
    weights = known * class_weights(steps[known], options.balance)[steps]
    arrays = as_sequences(stretches) | {"steps": steps, "weights": weights}
    epochs = options.epochs or min(120, max(10, _STRETCHES_TO_SEE // len(stretches)))
    # The loop wants a class for each stretch, but the steps carry their own classes and weights.
    options = options.model_copy(update={"epochs": epochs, "balance": 0, "batch_size": 16})
    training = Labelled(arrays, [classes[0]] * len(stretches), stretches[0].layout.name)
    return Classifier.fit(Sweeper, training, None, options, watcher, classes)


def sweep(sweeper: Classifier, stretches: Sequence[Skeleton]) -> list[Course]:
    if not stretches:
        return []
    chances = sweeper.outputs(as_sequences(stretches)).exp().numpy()
    return [
        Course(s.times_s, own, sweeper.classes) for s, own in zip(stretches, chances, strict=True)
    ]
