"""A uniform sample of a stream of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Reservoir:
    """Keeps the `size` rows that drew the lowest lots, holding about twice that many at most."""

    def __init__(self, size: int, seed: int | None) -> None:
        self._size = size
        self._random = np.random.default_rng(seed)
        self._pieces: list[tuple[NDArray[np.float64], NDArray[Any]]] = []
        self._held = 0
        self._highest_lot = 1.0

    def add(self, rows: NDArray[Any]) -> None:
        for first in range(0, len(rows), self._size):
            chunk = rows[first : first + self._size]
            lots = self._random.random(len(chunk))
            lucky = lots < self._highest_lot
            self._pieces.append((lots[lucky], chunk[lucky]))
            self._held += int(lucky.sum())
            if self._held >= 2 * self._size:
                self._highest_lot = self._trim()[0][-1]

    def __len__(self) -> int:
        return min(self._held, self._size)

    def rows(self) -> NDArray[Any]:
        """In random order."""
        return self._trim()[1]

    def _trim(self) -> tuple[NDArray[np.float64], NDArray[Any]]:
        lots, rows = map(np.concatenate, zip(*self._pieces, strict=True))
        lowest = np.argsort(lots)[: self._size]
        self._pieces, self._held = [(lots[lowest], rows[lowest])], len(lowest)
        return self._pieces[0]
