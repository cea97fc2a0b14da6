"""What a network tells the training loop."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from recognition.options import TrainOptions

Inputs = Mapping[str, Tensor]  # the arguments of `forward`, which include `sequences`
Losses = Callable[[Inputs, Tensor], Tensor]  # of each sample, given the true classes

LABEL_SMOOTHING = 0.1


class Task(NamedTuple):
    features: int  # the last axis of `sequences`
    classes: int
    layout: str = ""  # of the joints, if `sequences` are skeletons


@dataclass(frozen=True)
class Stage:
    losses: Losses
    epochs: int
    learning_rate: float
    halve_every: int = 0  # epochs; 0 for one cycle up and down
    weight_decay: float = 0.2
    learners: Callable[[int], Iterable[nn.Module]] | None = None  # in an epoch; None for all


class Network(nn.Module):
    """`forward` gives class logits."""

    epochs = 50
    weight_decay = 0.2
    learning_rate: float

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__()
        self.task = task
        self.options = options

    def precompute(self, inputs: Inputs) -> Inputs:
        """Work that learning does not change, done once for all epochs."""
        return inputs

    def fit_scaling(self, inputs: Inputs) -> None:
        """Sees the training part before the first epoch."""

    def losses(self, inputs: Inputs, targets: Tensor) -> Tensor:
        return losses_of(self)(inputs, targets)

    def stages(self) -> list[Stage]:
        epochs = self.options.epochs or self.epochs
        rate = self.options.learning_rate or self.learning_rate
        return [Stage(self.losses, epochs, rate, weight_decay=self.weight_decay)]


def losses_of(forward: Callable[..., Tensor]) -> Losses:
    return lambda inputs, targets: cross_entropy(
        forward(**inputs), targets, reduction="none", label_smoothing=LABEL_SMOOTHING
    )
