"""Runs the backbone of `appearance`: the default one on a CPU with OpenVINO, else with torch."""

import threading
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from features.appearance import Appearance, AppearanceOptions
from features.backbones import DINOV2_SMALL
from features.contract import Floats, Image, Runtime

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
    from features.networks.vino import kept_compiled, ov

    def convert() -> Any:
        example = np.zeros((2, options.side_px, options.side_px, 3), np.uint8)
        with warnings.catch_warnings(action="ignore"):  # tracing warns of every constant
            return ov.convert_model(
                _load(options, "f32"), example_input=example, input=[[-1, *example.shape[1:]]]
            )

    recipe = Appearance.code_version, options.checkpoint.identity, options.side_px
    return kept_compiled(recipe, convert, options.chosen_precision, threads)


def _load(options: AppearanceOptions, precision: str) -> Any:
    from features.networks.backbone import Mapper, load_backbone

    network = load_backbone(options.backbone, options.side_px, options.checkpoint.path())
    return Mapper(network.to(options.device), precision)


def _run(mapper: Any, pictures: Sequence[Image]) -> list[Floats]:
    import torch

    return list(mapper(torch.from_numpy(np.stack(pictures))).cpu().numpy())
