"""AKAZE keypoints and MSER regions within a mask, pooled. An empty mask gives zeros."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from features.contract import Floats, Image
from features.masks import Mask

_DESCRIPTOR_BYTES = 61


def keypoints(grey: Image, mask: Mask) -> tuple[Sequence[Any], Any]:
    if not mask.any():
        return (), None
    detector = cv2.xfeatures2d.AKAZE.create()
    return detector.detectAndCompute(grey, mask.astype(np.uint8))


def akaze(grey: Image, mask: Mask) -> Floats:
    """Each descriptor byte's share of set bits, log(1 + count), and where the points lie."""
    points, descriptors = keypoints(grey, mask)
    if not points:
        return np.zeros(_DESCRIPTOR_BYTES + 5)
    places = (np.array([point.pt for point in points]) + 0.5) / grey.shape[::-1]
    return np.concatenate([np.bitwise_count(descriptors).mean(axis=0) / 8, _pooled(places)])


def mser(grey: Image, mask: Mask) -> Floats:
    """log(1 + count), and the regions' share of the picture and eccentricity."""
    shapes = []
    for pixels in cv2.MSER.create().detectRegions(grey)[0] if mask.any() else ():
        x, y = places = np.transpose(pixels).copy()
        if 2 * np.count_nonzero(mask.take(y * mask.shape[1] + x)) > len(pixels):
            centred = places - places.mean(axis=1, keepdims=True)
            minor, major = np.linalg.eigvalsh(centred @ centred.T)
            shapes.append((len(pixels) / grey.size, np.sqrt(1 - max(minor, 0) / major)))
    return _pooled(np.array(shapes)) if shapes else np.zeros(5)


def _pooled(values: Floats) -> Floats:
    return np.concatenate([[np.log1p(len(values))], values.mean(axis=0), values.std(axis=0)])
