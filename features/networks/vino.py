"""OpenVINO, which runs the default profile's networks on a CPU."""

import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

# OpenVINO reports each import to its makers if it can find this module.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["compile_for_cpu", "converted", "core", "has_bf16", "ops", "ov"]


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
    folder = user_cache_path("motionmill") / "converted" / f"{name}-{ov.__version__[:6]}"
    with suppress(RuntimeError):  # not there, or damaged
        return core().read_model(folder / "model.xml")
    with warnings.catch_warnings(action="ignore"):  # tracing warns of every constant
        shape = [-1, *example.shape[1:]]
        model = ov.convert_model(load(), example_input=example, input=[shape])
    with suppress(OSError, RuntimeError):  # a read-only or full disk costs only time
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            ov.save_model(model, Path(scratch, "model.xml"), compress_to_fp16=False)
            for file in ("model.bin", "model.xml"):
                Path(scratch, file).replace(folder / file)
    return model
