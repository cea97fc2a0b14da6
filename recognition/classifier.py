"""Trains a network and answers with it, on CUDA when there is a device."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from features.contract import Floats
from recognition.bilstm import BiLSTM
from recognition.checkpoints import Run, pack, unpack
from recognition.options import TrainOptions
from recognition.scenet import SceNet
from recognition.watcher import Watcher

Network = BiLSTM | SceNet
_NETWORKS: dict[str, type[Network]] = {"bilstm": BiLSTM, "scenet3d": SceNet}


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass
class Classifier:
    """Takes sequences of shape (samples, steps, features)."""

    network: Network
    options: TrainOptions
    classes: list[str]

    @classmethod
    def fit(
        cls,
        sequences: Floats,
        labels: ArrayLike,
        options: TrainOptions,
        watcher: Watcher,
    ) -> Self:
        classes, targets = np.unique(labels, return_inverse=True)
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(options.seed)
            network = _network(sequences.shape[2], len(classes), options)
            _train(
                network, torch.from_numpy(sequences), torch.from_numpy(targets), options, watcher
            )
        return cls(network.eval(), options, classes.tolist())

    @torch.inference_mode()
    def predict(self, sequences: Floats) -> tuple[list[str], list[float]]:
        """Each sample's label and its probability."""
        if not len(sequences):
            return [], []
        batches = torch.split(torch.from_numpy(sequences), 256)
        logits = torch.cat([self.network(batch.to(self.network.mean.device)) for batch in batches])
        chances, best = logits.softmax(dim=1).max(dim=1)
        return [self.classes[number] for number in best.tolist()], chances.tolist()

    def to_bytes(self) -> bytes:
        about = {"options": self.options.model_dump(), "classes": self.classes}
        return pack(self.network.state_dict(), about)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors, about = unpack(data)
        options = TrainOptions(**about["options"])
        network = _network(tensors["mean"].shape[-1], len(about["classes"]), options)
        network.load_state_dict(tensors)
        return cls(network.eval(), options, about["classes"])


def _network(features: int, classes: int, options: TrainOptions) -> Network:
    return _NETWORKS[options.model](features, classes, options).to(best_device())


def _train(
    network: Network,
    sequences: Tensor,
    targets: Tensor,
    options: TrainOptions,
    watcher: Watcher,
) -> None:
    device = network.mean.device
    sequences, targets = sequences.to(device), targets.to(device)
    network.fit_scaling(sequences)

    batches = -(-len(targets) // options.batch_size)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2, fused=True)
    peak = options.learning_rate or network.learning_rate
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, peak, total_steps=options.epochs * batches + 1, pct_start=0.15
    )
    loss = nn.CrossEntropyLoss(label_smoothing=0.1)
    run = Run(network, optimiser, schedule)
    if state := watcher.resume():
        run.restore(state)
    while run.epochs_done < options.epochs:
        for rows in torch.randperm(len(targets), device=device).tensor_split(batches):
            optimiser.zero_grad()
            loss(network(sequences[rows]), targets[rows]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
        run.epochs_done += 1
        watcher.step(run.epochs_done, options.epochs, run.to_bytes)
