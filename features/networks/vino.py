"""OpenVINO, which runs the default profile's networks on a CPU."""

import shutil
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from features.weights import content_digest

# OpenVINO reports each import to its makers if it can find this module.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["compile_for_cpu", "converted", "core", "has_bf16", "ops", "ov"]

_MODEL, _DIGEST = "model.xml", ".sha256"


@cache
def core() -> Any:
    return ov.Core()


def has_bf16() -> bool:
    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compile_for_cpu(model: Any, precision: str, threads: int) -> Any:
    return core().compile_model(
        model,
        "CPU",
        {
            "INFERENCE_PRECISION_HINT": precision,
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": 1,
            "ENABLE_CPU_PINNING": False,  # every worker would pin itself to the same core
        },
    )


def converted(name: str, load: Callable[[], Any], example: Any) -> Any:
    """The torch network that `load` gives, for batches of inputs like those in `example`.

    It is kept in the user's cache under `name`, so that later processes need not import torch.
    """

    def convert() -> Any:
        with warnings.catch_warnings(action="ignore"):  # tracing warns of every constant
            return ov.convert_model(load(), example_input=example, input=[[-1, *example.shape[1:]]])

    folder = user_cache_path("motionmill") / "converted" / f"{name}-{version('openvino')}"
    with suppress(OSError, RuntimeError):  # a read-only or full disk costs only time
        if not _is_intact(folder):
            with FileLock(f"{folder}.lock"):  # or every worker would hold torch at once
                if not _is_intact(folder):
                    _keep(convert(), folder)
        return core().read_model(folder / _MODEL)
    return convert()


def _is_intact(folder: Path) -> bool:
    """OpenVINO would run damaged weights without a word."""
    return (folder / _DIGEST).exists() and (folder / _DIGEST).read_bytes() == _digest(folder)


def _keep(model: Any, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    ov.save_model(model, folder / _MODEL, compress_to_fp16=False)
    core().read_model(folder / _MODEL)  # raises if the disk has filled up meanwhile
    (folder / _DIGEST).write_bytes(_digest(folder))


def _digest(folder: Path) -> bytes:
    return content_digest(folder).encode()
