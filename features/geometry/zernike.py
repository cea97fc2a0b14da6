"""Zernike moments, on the ellipse inscribed in a map: the disc of a square one."""

from functools import cache
from math import factorial

import numpy as np

from features.contract import Floats

ORDERS = [(n, m) for n in range(9) for m in range(n % 2, n + 1, 2)]


def radial(n: int, m: int, radii: Floats) -> Floats:
    terms = (
        (-1) ** s
        * factorial(n - s)
        / (factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s))
        * radii ** (n - 2 * s)
        for s in range((n - m) // 2 + 1)
    )
    return np.asarray(sum(terms))


def magnitudes(values: Floats) -> Floats:
    real, imaginary = _basis(values.shape) @ values.ravel().astype(np.float32)
    return np.asarray(np.hypot(real, imaginary))


@cache
def _basis(shape: tuple[int, int]) -> Floats:
    y, x = ((2 * np.arange(side) + 1) / side - 1 for side in shape)
    places = (x + 1j * y[:, None]).ravel()
    radii, area = np.abs(places), 4 / len(places)
    basis = np.array(
        [(n + 1) * radial(n, m, radii) * np.exp(-1j * m * np.angle(places)) for n, m in ORDERS]
    )
    basis *= (radii <= 1) * area / np.pi
    return np.array([basis.real, basis.imag], np.float32)
