"""The one loop that trains every network, on CUDA when there is a device."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler, OneCycleLR, StepLR

from features.networks.device import device, fastest_precision
from recognition.checkpoints import Run, epochs_in
from recognition.imbalance import class_weights
from recognition.network import Inputs, Network, Stage
from recognition.watcher import DivergedError, Watcher

DEVICE = device()


class Examples(NamedTuple):
    inputs: Inputs
    targets: Tensor

    def losses(self, stage: Stage, rows: Tensor, weights: Tensor) -> Tensor:
        targets = self.targets[rows].to(DEVICE)
        return weights[targets] * stage.losses(batch_of(self.inputs, rows), targets)


def batch_of(inputs: Inputs, rows: Tensor) -> Inputs:
    return {name: values[rows].to(DEVICE) for name, values in inputs.items()}


def train(
    network: Network, training: Examples, validation: Examples | None, watcher: Watcher
) -> None:
    """With `validation`, each stage stops early and ends with the weights of its best epoch."""
    options, stages = network.options, network.stages()
    ends = list(accumulate(stage.epochs for stage in stages))
    batches = -(-len(training.targets) // options.batch_size)
    weights = torch.tensor(class_weights(training.targets.numpy(), options.balance)).to(DEVICE)
    saved = watcher.resume()
    for stage, end in zip(stages, ends, strict=True):
        if saved and epochs_in(saved) > end:
            continue
        run = Run(network, *optimiser_for(network, stage, batches), end - stage.epochs)
        if saved:
            run.restore(saved)
            saved = None
        while run.epochs_done < end:
            epoch = run.epochs_done - end + stage.epochs
            _let_learn(network, stage.learners(epoch) if stage.learners else [network])
            total = torch.zeros((), device=DEVICE)
            for rows in torch.randperm(len(training.targets)).tensor_split(batches):
                with _precision(options.precision):
                    loss = training.losses(stage, rows, weights).mean()
                run.learn(loss)
                total += loss.detach()
            if not (
                loss.isfinite() and all(each.isfinite().all() for each in network.parameters())
            ):
                raise DivergedError
            run.epochs_done += 1
            held_out = _loss(network, stage, validation, weights) if validation else None
            watcher.epoch(run.epochs_done, float(total) / batches, held_out)
            if held_out is not None and options.patience:
                run.keep_if_best(held_out)
                if run.epochs_done - run.best_epoch >= options.patience:
                    run.epochs_done = end
            watcher.step(run.epochs_done, ends[-1], run.to_bytes)
        if run.best:
            network.load_state_dict(run.best)


def optimiser_for(
    network: nn.Module, stage: Stage, batches: int
) -> tuple[torch.optim.Optimizer, LRScheduler]:
    rate = stage.learning_rate
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, weight_decay=stage.weight_decay, fused=True
    )
    if stage.halve_every:
        return optimiser, StepLR(optimiser, stage.halve_every * batches, 0.5)
    return optimiser, OneCycleLR(optimiser, rate, stage.epochs * batches + 1, pct_start=0.15)


def _let_learn(network: nn.Module, learners: Iterable[nn.Module]) -> None:
    """All else is frozen, and its batch statistics too."""
    network.train().requires_grad_(False)
    for module in learners:
        module.requires_grad_(True)
    for module in network.modules():
        if (own := list(module.parameters())) and not any(each.requires_grad for each in own):
            module.eval()
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            # A plain mean in its first epoch, or a short fit would end with the initial statistics.
            module.momentum = 0.1 if module.num_batches_tracked else None


def _precision(asked: str) -> torch.autocast:
    has_bf16 = DEVICE == "cuda" and fastest_precision(DEVICE) == "bf16"
    is_mixed = asked == "bf16" or (asked == "auto" and has_bf16)
    return torch.autocast(DEVICE, torch.bfloat16, enabled=is_mixed)


@torch.no_grad()
def _loss(network: Network, stage: Stage, examples: Examples, weights: Tensor) -> float:
    network.eval()
    batches = torch.split(torch.arange(len(examples.targets)), network.options.batch_size)
    return float(torch.cat([examples.losses(stage, rows, weights) for rows in batches]).mean())
