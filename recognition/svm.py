"""A linear one-against-the-rest SVM on encoded bags of descriptors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.svm import SVC

from features.contract import Floats
from recognition.checkpoints import pack, unpack
from recognition.encoding import BagEncoder, Codebook, FisherVectors
from recognition.watcher import Watcher

_ENCODERS = {kind.__name__: kind for kind in (Codebook, FisherVectors)}
_SHARPNESS = 3  # a margin of 1 for one of eight labels, and -1 for the others, then scores 0.98


class Piece(NamedTuple):
    """One or more of a sample's descriptors of one kind."""

    sample: int
    descriptor: str
    rows: NDArray[Any]


class NoDescriptorsError(ValueError):
    """The training samples have none of one kind."""


@dataclass
class BagClassifier:
    encoders: Mapping[str, BagEncoder]
    classes: list[str]
    weights: Floats  # (classes, features + 1), intercepts last

    @classmethod
    def fit(
        cls,
        read: Callable[[], Iterable[Piece]],
        labels: Sequence[str],
        encoders: Mapping[str, BagEncoder],
        cost: float,
        watcher: Watcher,
    ) -> Self:
        """Reads the descriptors twice: to fit `encoders`, and to encode them."""
        steps = len(encoders) + 2
        watcher.step(0, steps)
        reservoirs = {name: encoder.reservoir() for name, encoder in encoders.items()}
        for piece in read():
            reservoirs[piece.descriptor].add(piece.rows)
        for done, (name, encoder) in enumerate(encoders.items(), 1):
            watcher.step(done, steps)
            if not len(reservoirs[name]):
                raise NoDescriptorsError(name)
            encoder.fit([reservoirs.pop(name).rows()])
        watcher.step(steps - 1, steps)
        classes, targets = np.unique(labels, return_inverse=True)
        weights = linear_svm(encode(read(), len(labels), encoders), targets, cost)
        watcher.step(steps, steps)
        return cls(encoders, classes.tolist(), weights)

    def predict(self, pieces: Iterable[Piece], count: int) -> tuple[list[str], list[float]]:
        """Each sample's label, and a softmax of its margins, which is not calibrated."""
        margins = encode(pieces, count, self.encoders) @ self.weights[:, :-1].T
        scores = softmax(_SHARPNESS * (margins + self.weights[:, -1]), axis=1)
        return [self.classes[best] for best in scores.argmax(axis=1)], scores.max(axis=1).tolist()

    def to_bytes(self) -> bytes:
        arrays, encoders = {"svm": self.weights}, []
        for name, encoder in self.encoders.items():
            learned = {key: value for key, value in vars(encoder).items() if key.endswith("_")}
            arrays |= {f"{name}/{key}": value for key, value in learned.items()}
            encoders.append([name, type(encoder).__name__, encoder.get_params()])
        tensors = {key: torch.tensor(value).contiguous() for key, value in arrays.items()}
        return pack(tensors, {"classes": self.classes, "encoders": encoders})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors, about = unpack(data)
        weights = tensors.pop("svm").numpy()
        encoders = {name: _ENCODERS[kind](**given) for name, kind, given in about["encoders"]}
        for key, tensor in tensors.items():
            name, attribute = key.split("/")
            setattr(encoders[name], attribute, tensor.numpy() if tensor.ndim else tensor.item())
        return cls(encoders, about["classes"], weights)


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


def linear_svm(vectors: Floats, targets: NDArray[np.intp], cost: float) -> Floats:
    """Solved on the samples' dot products, since there are far fewer samples than features."""
    products = (vectors @ vectors.T).astype(float)
    duals, intercepts = np.zeros((targets.max() + 1, len(vectors)), np.float32), []
    for target, dual in enumerate(duals):
        machine = SVC(C=cost, kernel="precomputed").fit(products, targets == target)
        dual[machine.support_] = machine.dual_coef_[0]
        intercepts.append(machine.intercept_[0])
    return np.column_stack([duals @ vectors, intercepts]).astype(np.float32)
