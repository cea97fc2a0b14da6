"""A linear one-against-the-rest SVM on encoded bags of descriptors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.svm import SVC

from features.contract import Floats
from recognition.bags import Piece, encode, fit_encoders, load_encoders, save_encoders
from recognition.encoding import BagEncoder
from recognition.packing import pack, unpack
from recognition.watcher import Watcher

_SHARPNESS = 3  # a margin of 1 for one of eight labels, and -1 for the others, then scores 0.98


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
        watcher.step(0, 2)
        for name in encoders.keys() - fit_encoders(read(), encoders).keys():
            raise NoDescriptorsError(name)
        watcher.step(1, 2)
        classes, targets = np.unique(labels, return_inverse=True)
        weights = linear_svm(encode(read(), len(labels), encoders), targets, cost)
        watcher.step(2, 2)
        return cls(encoders, classes.tolist(), weights)

    def chances(self, pieces: Iterable[Piece], count: int) -> Floats:
        """A softmax of the margins, which is not calibrated."""
        margins = encode(pieces, count, self.encoders) @ self.weights[:, :-1].T
        return np.asarray(softmax(_SHARPNESS * (margins + self.weights[:, -1]), axis=1))

    def to_bytes(self) -> bytes:
        arrays, encoders = save_encoders(self.encoders)
        return pack(arrays | {"svm": self.weights}, {"classes": self.classes, "encoders": encoders})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays, about = unpack(data)
        weights = arrays.pop("svm")
        return cls(load_encoders(arrays, about["encoders"]), about["classes"], weights)


def linear_svm(vectors: Floats, targets: NDArray[np.intp], cost: float) -> Floats:
    """Solved on the samples' dot products, since there are far fewer samples than features."""
    products = (vectors @ vectors.T).astype(float)
    duals, intercepts = np.zeros((targets.max() + 1, len(vectors)), np.float32), []
    for target, dual in enumerate(duals):
        machine = SVC(C=cost, kernel="precomputed").fit(products, targets == target)
        dual[machine.support_] = machine.dual_coef_[0]
        intercepts.append(machine.intercept_[0])
    return np.column_stack([duals @ vectors, intercepts]).astype(np.float32)
