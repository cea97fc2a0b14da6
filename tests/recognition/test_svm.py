import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from motionmill import Codebook, FisherVectors
from recognition.bags import Piece
from recognition.svm import BagClassifier, NoDescriptorsError, linear_svm
from recognition.watcher import Watcher

LABELS = ["a", "b", "still"] * 6


def pieces(seed=0):
    """Each sample has two pieces of two descriptors, except that the still have none."""
    random = np.random.default_rng(seed)
    for sample, label in enumerate(LABELS):
        for _ in range(2 * (label != "still")):
            yield Piece(sample, "other", random.normal(2 * (label == "b"), size=(200, 6)))
            yield Piece(sample, "signal", random.normal(2 * (label == "a"), size=(200, 4)))


@pytest.mark.parametrize("kind", [Codebook, FisherVectors])
def test_it_learns_and_survives_being_saved(kind):
    fitted = BagClassifier.fit(
        pieces, LABELS, {"signal": kind(3), "other": kind(3)}, 100, Watcher()
    )
    chances = fitted.chances(pieces(1), len(LABELS))
    assert [fitted.classes[best] for best in chances.argmax(axis=1)] == LABELS
    assert chances.sum(axis=1) == pytest.approx(1)
    loaded = BagClassifier.from_bytes(fitted.to_bytes())
    assert (loaded.chances(pieces(1), len(LABELS)) == chances).all()


def test_a_descriptor_that_never_occurs_is_named():
    encoders = {name: Codebook(2) for name in ("signal", "other", "absent")}
    with pytest.raises(NoDescriptorsError, match="absent"):
        BagClassifier.fit(pieces, LABELS, encoders, 100, Watcher())


@pytest.mark.parametrize("classes", [2, 4])
def test_the_weights_are_those_of_scikit_learns_linear_machine(classes):
    vectors, targets = np.random.default_rng(0).normal(size=(40, 60)), np.arange(40) % classes
    stock = OneVsRestClassifier(SVC(C=100, kernel="linear")).fit(vectors, targets).estimators_[-1]
    wanted = np.append(stock.coef_, stock.intercept_)
    assert linear_svm(vectors, targets, 100)[-1] == pytest.approx(wanted, abs=1e-3)
