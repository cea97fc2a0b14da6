"""Compiles hot loops with Numba, once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums keep their order, so that vector and scalar code agree to the bit.
_FAST_MATH = {"contract", "nnan", "nsz"}
_FLAGS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "nogil": True}


def compiled(function: Function) -> Function:
    """Cached beside the source, or else in the user's cache folder.

    The cache watches one file, so compiled functions must not call those of another module.
    """
    import numba  # not above: finding the extractors imports this module too

    try:
        return cast(Function, numba.njit(cache=True, **_FLAGS)(function))
    except RuntimeError:  # neither can be written to
        return cast(Function, numba.njit(**_FLAGS)(function))


def inlined(function: Function) -> Function:
    """For the helpers of compiled functions, which then vectorise as one loop."""
    import numba

    return cast(Function, numba.njit(forceinline=True, **_FLAGS)(function))
