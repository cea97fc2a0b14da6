"""Runs the backbone of `appearance`: the default one on a CPU with OpenVINO, else with torch."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from features.appearance import Appearance, AppearanceOptions
from features.backbones import DINOV2_SMALL
from features.contract import Floats, Image, Runtime
from features.weights import content_digest

_one_at_a_time = threading.Lock()


def feature_maps(
    pictures: Sequence[Image], options: AppearanceOptions, runtime: Runtime, at_once: int
) -> list[Floats]:
    if (options.backbone, options.device) == (DINOV2_SMALL, "cpu"):
        with _one_at_a_time:
            return list(_compiled(options, runtime.threads)(np.stack(pictures))[0])
    from features.networks.accelerating import shared_network

    runtime = replace(runtime, batch_size=max(runtime.batch_size, at_once))
    return shared_network(_load, _run, options, runtime)(pictures)


@cache
def _compiled(options: AppearanceOptions, threads: int) -> Any:
    from features.networks.vino import compile_for_cpu, converted

    weights = content_digest(options.checkpoint.path())[:16]
    name = f"{Appearance.table}-{Appearance.code_version}-{weights}-{options.side_px}"
    example = np.zeros((2, options.side_px, options.side_px, 3), np.uint8)
    model = converted(name, lambda: _load(options, "f32"), example)
    return compile_for_cpu(model, options.chosen_precision, threads)


def _load(options: AppearanceOptions, precision: str) -> Any:
    from features.networks.backbone import Mapper, load_backbone

    network = load_backbone(options.backbone, options.side_px, options.checkpoint.path())
    return Mapper(network.to(options.device), precision)


def _run(mapper: Any, pictures: Sequence[Image]) -> list[Floats]:
    import torch

    return list(mapper(torch.from_numpy(np.stack(pictures))).cpu().numpy())
