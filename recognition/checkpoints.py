"""Tensors with a JSON header, as safetensors, and a training run's state in that form."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from torch import Tensor


def pack(tensors: Mapping[str, Tensor], about: Any) -> bytes:
    # Copies: on CUDA, an LSTM's weights are views of one buffer.
    copies = {name: each.cpu().clone() for name, each in tensors.items()}
    return safetensors.torch.save(copies, {"motionmill": json.dumps(about)})


def unpack(data: bytes) -> tuple[dict[str, Tensor], Any]:
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return safetensors.torch.load(data), json.loads(header["__metadata__"]["motionmill"])


@dataclass
class Run:
    """With its random state, so that a resumed run ends as an unbroken one does."""

    network: torch.nn.Module
    optimiser: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    epochs_done: int = 0

    def to_bytes(self) -> bytes:
        optimiser = self.optimiser.state_dict()
        groups = {"network": self.network.state_dict(), "random": {"cpu": torch.get_rng_state()}}
        if torch.cuda.is_available():
            groups["random"]["cuda"] = torch.cuda.get_rng_state()
        tensors = {
            f"{group}/{name}": tensor
            for group, named in (groups | optimiser["state"]).items()
            for name, tensor in named.items()
        }
        about = [self.epochs_done, optimiser["param_groups"], self.schedule.state_dict()]
        return pack(tensors, about)

    def restore(self, data: bytes) -> None:
        tensors, (self.epochs_done, parameter_groups, schedule) = unpack(data)
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        self.network.load_state_dict(groups.pop("network"))
        random = groups.pop("random")
        torch.set_rng_state(random["cpu"])
        if "cuda" in random and torch.cuda.is_available():
            torch.cuda.set_rng_state(random["cuda"])
        moments = {int(parameter): named for parameter, named in groups.items()}
        self.optimiser.load_state_dict({"state": moments, "param_groups": parameter_groups})
        self.schedule.load_state_dict(schedule)
