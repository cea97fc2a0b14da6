"""Where torch networks run."""

import ctypes
from functools import cache


@cache
def device() -> str:
    try:
        ctypes.CDLL("libcuda.so.1")  # without the driver, there is no need to wait for torch
    except OSError:
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def fastest_precision(on: str) -> str:
    """Emulating bf16 is slower than float32."""
    if on == "cuda":
        import torch

        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "f32"
    from features.networks.vino import has_bf16

    return "bf16" if has_bf16() else "f32"
