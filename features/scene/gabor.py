"""A bank of Gabor filters. Each passes a narrow band, so only that band is transformed back."""

from functools import cache
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from features.contract import Floats

Complex = NDArray[np.complexfloating[Any, Any]]

FILTERS = list(product((4, 8, 16, 32), range(0, 180, 30)))  # wavelength in pixels, and degrees
_ASPECT = 0.5


def kernel(wavelength_px: int, angle_deg: int) -> Complex:
    sigma_px, angle = 0.56 * wavelength_px, np.radians(angle_deg)
    reach_px = int(3 * sigma_px / _ASPECT)
    y, x = np.mgrid[-reach_px : reach_px + 1, -reach_px : reach_px + 1]
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    envelope = np.exp(-(across**2 + (_ASPECT * along) ** 2) / (2 * sigma_px**2))
    waves = envelope * np.exp(2j * np.pi * across / wavelength_px)
    return np.asarray((waves - waves.mean()) / envelope.sum())


def statistics(grey: Floats) -> Floats:
    """Mean and standard deviation of each filter's magnitude, on a square with mirrored borders."""
    side_px = len(grey)
    mirrored = cv2.copyMakeBorder(grey, 0, side_px, 0, side_px, cv2.BORDER_REFLECT)
    spectrum = fft.fft2(mirrored).ravel()
    values = []
    for places, gains in _bands(2 * side_px):
        half = len(gains) // 2
        response = np.abs(
            fft.ifft(fft.ifft(spectrum.take(places) * gains)[:, :half], axis=0)[:half]
        )
        values += [response.mean(), response.std()]
    return np.array(values)


@cache
def _bands(side_px: int) -> list[tuple[NDArray[np.intp], Complex]]:
    """Where each filter's band lies in the flattened spectrum, and its gain there."""
    bands = []
    for wavelength_px, angle_deg in FILTERS:
        step_px = min(wavelength_px // 2, 8)
        taps, angle = kernel(wavelength_px, angle_deg), np.radians(angle_deg)
        rows, columns = (
            np.arange(side_px // step_px)
            - side_px // step_px // 2
            + round(side_px / wavelength_px * way)
            for way in (np.sin(angle), np.cos(angle))
        )
        # Offset, so that a coarse sample lies in the middle of the pixels that it stands for.
        offsets_px = np.arange(len(taps)) - len(taps) // 2 - (step_px - 1) / 2
        down, across = (
            np.exp(-2j * np.pi * np.outer(each, offsets_px) / side_px) for each in (rows, columns)
        )
        places = (rows % side_px)[:, None] * side_px + columns % side_px
        bands.append((places, (down @ taps @ across.T / step_px**2).astype(np.complex64)))
    return bands
