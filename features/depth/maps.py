"""MiDaS gives inverse depth with an unknown scale and shift: larger is nearer."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from features.contract import Floats
from features.masks import Mask

LEVELS = 2**14 - 1  # with fewer, flat walls get terraces that spoil their normals
MIN_CONFIDENCE = np.exp(-2)


def to_png(values: Floats, levels: int) -> bytes:
    """Of values from 0 to 1."""
    whole: Any = np.round(values * levels).astype(np.uint8 if levels < 256 else np.uint16)
    return cv2.imencode(".png", whole, (cv2.IMWRITE_PNG_COMPRESSION, 3))[1].tobytes()


def from_png(data: bytes) -> Floats:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED), np.float32)


def stretched(values: Floats, low: float, high: float) -> Floats:
    """`low` becomes 0 and `high` 1. If they are equal, all becomes 0."""
    return (values - low) / (high - low) if high > low else np.zeros_like(values)


def distance(inverse: Floats, near: float, far: float) -> Floats:
    """Along the optical axis, with the 2nd and 98th percentiles taken to be at `far` and `near`."""
    nearness = stretched(inverse, *np.percentile(inverse, (2, 98))).clip(0, 1)
    return np.asarray(1 / (nearness * (1 / near - 1 / far) + 1 / far))


def confidence(distances: Floats, silhouette: Mask) -> Floats:
    """How like the rest of the person each pixel's distance is; 0 off the person."""
    sure = np.zeros_like(distances)
    if len(own := distances[silhouette].astype(float)):
        sure[silhouette] = np.exp(-np.abs(own - own.mean()) / max(own.std(), 1e-6))
    return sure


def fused(maps: Sequence[Floats]) -> Floats:
    """Each map is fitted to the first in scale and shift, and weighed by how well it agrees."""
    first = stretched(maps[0], maps[0].min(), maps[0].max())
    aligned = np.array([_fitted(each, first) for each in maps])
    deviations = (aligned - np.median(aligned, axis=0)) / max(first.std(), 1e-6)
    return np.asarray(np.average(aligned, axis=0, weights=np.exp(-(deviations**2)) + 1e-12))


def _fitted(values: Floats, target: Floats) -> Floats:
    centred = values - values.mean()
    slope = (centred * target).sum() / max((centred**2).sum(), 1e-12)
    return np.asarray(slope * centred + target.mean())
