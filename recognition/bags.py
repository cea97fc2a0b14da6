"""Encodes each sample's local descriptors, which arrive in pieces, as one vector."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.contract import Floats
from recognition.encoding import BagEncoder, Codebook, FisherVectors

_ENCODERS = {kind.__name__: kind for kind in (Codebook, FisherVectors)}


class Piece(NamedTuple):
    """One or more of a sample's descriptors of one kind."""

    sample: int
    descriptor: str
    rows: NDArray[Any]


def fit_encoders(
    pieces: Iterable[Piece], encoders: Mapping[str, BagEncoder]
) -> dict[str, BagEncoder]:
    """Those that had any descriptors to fit."""
    reservoirs = {name: encoder.reservoir() for name, encoder in encoders.items()}
    for piece in pieces:
        reservoirs[piece.descriptor].add(piece.rows)
    filled = [name for name in encoders if len(reservoirs[name])]
    return {name: encoders[name].fit([reservoirs.pop(name).rows()]) for name in filled}


def encode(pieces: Iterable[Piece], count: int, encoders: Mapping[str, BagEncoder]) -> Floats:
    """Each sample's encodings side by side, each of unit length.

    An empty bag has an axis of its own. At the origin, it would be the nearest to anything new.
    """
    totals: dict[str, dict[int, Any]] = {name: defaultdict(int) for name in encoders}
    for sample, name, rows in pieces:
        totals[name][sample] += encoders[name].totals(rows).astype(np.float32)
    ends = np.cumsum([encoder.n_features_out + 1 for encoder in encoders.values()])
    vectors = np.zeros((count, ends[-1]), np.float32)
    for (name, encoder), block in zip(encoders.items(), np.hsplit(vectors, ends[:-1]), strict=True):
        block[:, -1] = 1
        for sample, total in totals.pop(name).items():
            vector = np.append(encoder.finish(total), 0)
            # Histograms are compared by their roots: the Bhattacharyya coefficient.
            block[sample] = np.sqrt(vector) if isinstance(encoder, Codebook) else vector
    return vectors


def save_encoders(encoders: Mapping[str, BagEncoder]) -> tuple[dict[str, NDArray[Any]], Any]:
    arrays: dict[str, NDArray[Any]] = {}
    about = []
    for name, encoder in encoders.items():
        learned = {key: value for key, value in vars(encoder).items() if key.endswith("_")}
        arrays |= {f"{name}/{key}": np.asarray(value) for key, value in learned.items()}
        about.append([name, type(encoder).__name__, encoder.get_params()])
    return arrays, about


def load_encoders(arrays: Mapping[str, NDArray[Any]], about: Any) -> dict[str, BagEncoder]:
    encoders = {name: _ENCODERS[kind](**given) for name, kind, given in about}
    for key, array in arrays.items():
        name, attribute = key.split("/")
        setattr(encoders[name], attribute, array if array.ndim else array.item())
    return encoders
