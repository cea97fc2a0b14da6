import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from motionmill import Codebook, FisherVectors
from recognition.reservoir import Reservoir

CENTRES = 8 * np.eye(6)[:3] + 100
each_encoder = pytest.mark.parametrize("kind", [Codebook, FisherVectors])


def bag(seed, count=300, shares=(0.5, 0.3, 0.2)):
    random = np.random.default_rng(seed)
    return random.normal(CENTRES[random.choice(3, count, p=shares)])


def test_the_mixture_finds_planted_clusters():
    fitted = FisherVectors(3).fit([bag(0, 3000)])
    order = np.argsort(-fitted.weights_)
    assert fitted.weights_[order] == pytest.approx([0.5, 0.3, 0.2], abs=0.03)
    centres = fitted.means_[order] @ fitted.projection_.T + fitted.origin_
    assert centres == pytest.approx(CENTRES, abs=0.2)
    assert fitted.variances_ == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("whiten", [False, True])
def test_a_fisher_vector_follows_its_formula(whiten):
    fitted = FisherVectors(4, whiten=whiten).fit([bag(0)])
    points = (bag(1) - fitted.origin_) @ fitted.projection_
    deviations, weights = np.sqrt(fitted.variances_), fitted.weights_
    z = (points[:, None] - fitted.means_) / deviations
    posteriors = softmax((norm.logpdf(z) - np.log(deviations)).sum(2) + np.log(weights), axis=1)
    terms = np.array([z, (z**2 - 1) / np.sqrt(2)]) * (posteriors / np.sqrt(weights))[..., None]
    gradients = terms.mean(axis=1).ravel()
    roots = np.sign(gradients) * np.sqrt(abs(gradients))
    assert fitted.transform([bag(1)])[0] == pytest.approx(roots / np.linalg.norm(roots), abs=1e-3)
    assert (points.std(axis=0) < 1.2).all() == whiten


def test_a_histogram_has_each_clusters_share():
    [shares] = Codebook(3).fit([bag(0)]).transform([bag(1, 5000, (0.1, 0.2, 0.7))])
    assert sorted(shares) == pytest.approx([0.1, 0.2, 0.7], abs=0.02)


@each_encoder
@settings(max_examples=10)
@given(seed=st.integers(1, 99), count=st.integers(1, 3000))
def test_order_repeats_and_pieces_change_nothing(kind, seed, count):
    fitted, rows = kind(3).fit([bag(0)]), bag(seed, count)
    once, twice = fitted.transform([rows, np.vstack([rows[::-1], rows])])
    assert np.linalg.norm(once, 1 if kind is Codebook else 2) == pytest.approx(1)
    assert twice == pytest.approx(once, abs=3e-3)
    pieces = fitted.totals(rows[: count // 2]) + fitted.totals(rows[count // 2 :])
    assert fitted.finish(pieces) == pytest.approx(once, abs=3e-3)


@each_encoder
def test_it_works_in_a_scikit_learn_pipeline(kind):
    labels = np.arange(20) % 2
    bags = [bag(n, 100 + n, (0.6, 0.2, 0.2) if n % 2 else (0.2, 0.2, 0.6)) for n in range(20)]
    bags = [each + label for each, label in zip(bags, labels, strict=True)]
    assert cross_val_score(make_pipeline(kind(3), LinearSVC(C=100)), bags, labels).mean() > 0.9
    fitted = kind(3).fit(bags)
    for other in (clone(fitted).fit(iter(bags)), pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(other.transform(bags), fitted.transform(bags))
    as_column = pd.Series(list(bags[0]))
    assert np.array_equal(fitted.transform([as_column]), fitted.transform(bags[:1]))


@each_encoder
@pytest.mark.parametrize("rows", [bag(0, 1), bag(0, 5), np.ones((50, 6))])
def test_few_or_equal_descriptors_can_be_fitted_and_none_give_zeros(kind, rows):
    empty, full = kind(8).fit([[], rows]).transform([[], bag(1)])
    assert not empty.any()
    assert np.isfinite(full).all()
    assert full.any()


@each_encoder
def test_mistakes_are_named(kind):
    with pytest.raises(NotFittedError):
        kind().transform([bag(0)])
    with pytest.raises(ValueError, match="no descriptors"):
        kind().fit([[]])
    with pytest.raises(ValueError, match="A bag must be"):
        kind().fit(bag(0))
    with pytest.raises(ValueError, match="finite"):
        kind().fit([bag(0) * np.nan])
    with pytest.raises(ValueError, match="5 values, not 6"):
        kind(2).fit([bag(0)]).transform([bag(0)[:, :5]])
    with pytest.raises(TypeError, match="only once"):
        kind(2).fit_transform(iter([bag(0)]))


@each_encoder
def test_memory_does_not_grow_with_the_descriptors(kind):
    def peak(count):
        rows = np.resize(bag(0), (count, 6))
        tracemalloc.start()
        kind(4).fit([rows] * 3).transform([rows])
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(400_000) < 1.3 * peak(40_000)


def test_the_sample_is_uniform_over_the_stream():
    reservoir = Reservoir(2000, seed=0)
    for piece in np.array_split(np.arange(100_000), [10, 70_000, 70_001, 90_000]):
        reservoir.add(piece)
    assert len(set(reservoir.rows())) == len(reservoir) == 2000
    assert np.bincount(reservoir.rows() // 25_000) == pytest.approx(500, rel=0.15)
