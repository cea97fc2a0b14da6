"""OpenVINO, which runs the default profile's networks on a CPU."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

# OpenVINO reports each import to its makers if it can find this module.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["compile_for_cpu", "core", "has_bf16", "kept_compiled", "ops", "ov"]

_DIGEST_BYTES = 32


@cache
def core() -> Any:
    return ov.Core()


def has_bf16() -> bool:
    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compile_for_cpu(model: Any, precision: str) -> Any:
    return core().compile_model(model, "CPU", _properties(precision, 1))


def kept_compiled(recipe: Any, build: Callable[[], Any], precision: str, threads: int) -> Any:
    """The model that `build` gives, from the user's cache. `recipe` is all that decides it."""

    def make() -> bytes:
        return bytes(compile_for_cpu(build(), precision).export_model().getvalue())

    name = hashlib.sha256(repr([recipe, precision, ov.__version__, _processor()]).encode())
    file = user_cache_path("motionmill") / "compiled" / name.hexdigest()[:16]
    blob = _read(file) or _made_once(file, make)
    return core().import_model(blob, "CPU", _properties(precision, threads))


def _properties(precision: str, threads: int) -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": 1,
        "ENABLE_CPU_PINNING": False,  # every worker would pin itself to the same core
    }


def _processor() -> list[Any]:
    """Machines of a cluster may share a home folder."""
    told = (
        core().get_property("CPU", k) for k in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    )
    return [*told, np.show_config("dicts")["SIMD Extensions"]]


def _read(file: Path) -> bytes | None:
    """None unless it is intact: OpenVINO would run damaged weights without a word."""
    with suppress(OSError), file.open("rb") as opened:
        digest, blob = opened.read(_DIGEST_BYTES), opened.read()
        if hashlib.sha256(blob).digest() == digest:
            return blob
    return None


def _made_once(file: Path, make: Callable[[], bytes]) -> bytes:
    blob = None
    # Without the lock, every worker would hold torch at once. A read-only disk costs only time.
    with suppress(OSError), FileLock(f"{file}.lock"):
        if (blob := _read(file)) is None:
            blob = make()
            file.write_bytes(hashlib.sha256(blob).digest() + blob)
    return blob or make()
