"""Arrays with a JSON header, as safetensors."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")


def pack(arrays: Mapping[str, ArrayLike], about: Any) -> bytes:
    dense = {name: np.asarray(each, order="C") for name, each in arrays.items()}
    return bytes(safetensors.numpy.save(dense, {"motionmill": json.dumps(about)}))


def unpack(data: bytes) -> tuple[dict[str, NDArray[Any]], Any]:
    return safetensors.numpy.load(data), header_of(data)


def header_of(data: bytes) -> Any:
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return json.loads(header["__metadata__"]["motionmill"])


def flat(groups: Mapping[Any, Mapping[str, T]]) -> dict[str, T]:
    return {f"{group}/{name}": each for group, own in groups.items() for name, each in own.items()}


def nested(values: Mapping[str, T]) -> dict[str, dict[str, T]]:
    groups: dict[str, dict[str, T]] = {}
    for key, value in values.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value
    return groups
