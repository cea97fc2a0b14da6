"""A trained network with its classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from features.contract import Floats
from recognition.checkpoints import pack_tensors, unpack_tensors
from recognition.fitting import DEVICE, Examples, batch_of, train
from recognition.network import Inputs, Network, Task
from recognition.options import TrainOptions
from recognition.watcher import Watcher

Arrays = Mapping[str, NDArray[Any]]  # a network's inputs, with a sample in each row
Builder = Callable[[Task, TrainOptions], Network]


class Labelled(NamedTuple):
    arrays: Arrays
    labels: Sequence[str]
    layout: str = ""


@dataclass
class Classifier:
    network: Network
    classes: list[str]

    @classmethod
    def fit(
        cls,
        build: Builder,
        training: Labelled,
        validation: Labelled | None,
        options: TrainOptions,
        watcher: Watcher,
        classes: NDArray[Any] | None = None,
    ) -> Self:
        """`validation` may hold only labels that `training` has."""

        def examples(part: Labelled) -> Examples:
            targets = torch.from_numpy(np.searchsorted(known, part.labels))
            return Examples(_inputs(network, part.arrays), targets)

        known = np.unique(training.labels) if classes is None else classes
        task = Task(training.arrays["sequences"].shape[-1], len(known), training.layout)
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(options.seed)
            network = build(task, options).to(DEVICE)
            learned = examples(training)
            network.fit_scaling(learned.inputs)
            train(network.to(DEVICE), learned, validation and examples(validation), watcher)
        return cls(network.eval(), known.tolist())

    @torch.inference_mode()
    def outputs(self, arrays: Arrays) -> Tensor:
        inputs = _inputs(self.network, arrays)
        batches = torch.split(
            torch.arange(len(arrays["sequences"])), self.network.options.batch_size
        )
        return torch.cat([self.network(**batch_of(inputs, rows)) for rows in batches]).cpu()

    def chances(self, arrays: Arrays) -> Floats:
        """(samples, classes)."""
        return self.outputs(arrays).softmax(dim=1).numpy()

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        network = self.network
        about = {"task": network.task, "options": network.options.model_dump()}
        return network.state_dict(), about | {"classes": self.classes}

    @classmethod
    def from_state(cls, build: Builder, tensors: Mapping[str, Tensor], about: Any) -> Self:
        with torch.random.fork_rng([]):
            network = build(Task(*about["task"]), TrainOptions(**about["options"]))
        network.load_state_dict(tensors)
        return cls(network.to(DEVICE).eval(), about["classes"])

    def to_bytes(self) -> bytes:
        return pack_tensors(*self.state())

    @classmethod
    def from_bytes(cls, build: Builder, data: bytes) -> Self:
        return cls.from_state(build, *unpack_tensors(data))


@torch.no_grad()
def _inputs(network: Network, arrays: Arrays) -> Inputs:
    return network.eval().precompute({k: torch.from_numpy(v) for k, v in arrays.items()})
