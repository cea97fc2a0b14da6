"""Tensors as bytes, and a training run's state in that form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

import torch
from torch import Tensor

from recognition.packing import flat, header_of, nested, pack, unpack


def pack_tensors(tensors: Mapping[str, Tensor], about: Any) -> bytes:
    return pack({name: each.numpy(force=True) for name, each in tensors.items()}, about)


def unpack_tensors(data: bytes) -> tuple[dict[str, Tensor], Any]:
    arrays, about = unpack(data)
    return {name: torch.from_numpy(each) for name, each in arrays.items()}, about


def epochs_in(state: bytes) -> int:
    return int(header_of(state)[0])


@dataclass
class Run:
    """One stage, with its random state, so that a resumed run ends as an unbroken one does."""

    network: torch.nn.Module
    optimiser: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    epochs_done: int  # with those of the stages before
    best_epoch: int = 0
    best_loss: float = inf
    best: dict[str, Tensor] = field(default_factory=dict)

    def learn(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        self.optimiser.step()
        self.schedule.step()

    def keep_if_best(self, loss: float) -> None:
        if loss < self.best_loss:
            self.best_epoch, self.best_loss = self.epochs_done, loss
            self.best = {name: each.clone() for name, each in self.network.state_dict().items()}

    def to_bytes(self) -> bytes:
        optimiser, random = self.optimiser.state_dict(), {"cpu": torch.get_rng_state()}
        if torch.cuda.is_available():
            random["cuda"] = torch.cuda.get_rng_state()
        groups = {"network": self.network.state_dict(), "best": self.best, "random": random}
        progress = self.epochs_done, self.best_epoch, self.best_loss
        about = [*progress, optimiser["param_groups"], self.schedule.state_dict()]
        return pack_tensors(flat(groups | optimiser["state"]), about)

    def restore(self, data: bytes) -> None:
        tensors, about = unpack_tensors(data)
        self.epochs_done, self.best_epoch, self.best_loss, parameter_groups, schedule = about
        groups = nested(tensors)
        self.network.load_state_dict(groups.pop("network"))
        self.best, random = groups.pop("best", {}), groups.pop("random")
        torch.set_rng_state(random["cpu"])
        if "cuda" in random and torch.cuda.is_available():
            torch.cuda.set_rng_state(random["cuda"])
        moments = {int(parameter): named for parameter, named in groups.items()}
        self.optimiser.load_state_dict({"state": moments, "param_groups": parameter_groups})
        self.schedule.load_state_dict(schedule)
