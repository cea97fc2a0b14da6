"""What a machine needs for some tables, and how its cores and GPU are best used."""

import os
from collections.abc import Iterable

from features.checkpoints import Checkpoint
from features.networks.device import device
from features.registry import EXTRACTORS
from features.weights import Fetchable, stage, weights_folder
from pipeline.kinds import KINDS
from pipeline.settings import Settings

_CUDA_BATCH = 8


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def weights_of(tables: Iterable[str], settings: Settings) -> list[Fetchable]:
    computed = (table for table in tables if not settings.imports(table))
    wanted = (EXTRACTORS[table].weights_for(settings.of_table(table)) for table in computed)
    return list(dict.fromkeys(each for own in wanted for each in own))


def weights_of_models(settings: Settings) -> list[Fetchable]:
    options = settings.train.in_profile(settings.profile)
    kinds = (KINDS[name] for name in (options.model, *settings.retrain.models))
    return [each for kind in kinds for each in kind.weights_for(options)]


def equip(tables: Iterable[str], settings: Settings) -> None:
    """Fetch the weights that are missing, or say what cannot be had."""
    for table in tables:
        EXTRACTORS[table].check(settings.of_table(table))
    stage(weights_of(tables, settings), weights_folder())


def batch_size(tables: Iterable[str], settings: Settings) -> int:
    """On a CPU, one process for each core with one image at a time is quickest."""
    if not any(isinstance(each, Checkpoint) for each in weights_of(tables, settings)):
        return 1
    if settings.run.batch_size:
        return settings.run.batch_size
    return _CUDA_BATCH if device() == "cuda" else 1
