import numpy as np
import pytest
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from motionmill import LassoRFE
from recognition.selection import lasso_cv, logistic_regression


@pytest.fixture
def planted():
    """Columns 3, 11 and 20 tell the classes apart; 5 is constant; 30 to 39 are nearly alike."""
    random = np.random.default_rng(0)
    classes = np.arange(600) % 3
    values = random.normal(size=(600, 40))
    values[:, [3, 11, 20]] += 2 * np.eye(3)[classes]
    values[:, 30:] = values[:, [3]] + 0.5 * values[:, [29]] + 0.1 * values[:, 30:]
    values[:, 5] = 7
    return values, classes


@parametrize_with_checks([LassoRFE(2)])
def test_it_is_a_scikit_learn_selector(estimator, check):
    check(estimator)


def test_informative_columns_survive_and_a_constant_one_never_does(planted):
    values, classes = planted
    assert LassoRFE(3).fit(values[:, :29], classes).get_support(indices=True).tolist() == [
        3,
        11,
        20,
    ]
    assert not LassoRFE(40).fit(values, classes).support_[5]


def test_the_lasso_and_its_cross_validation_agree_with_scikit_learn(planted):
    values, targets, folds = planted[0], np.eye(3)[planted[1]], np.arange(600) // 120
    alphas, weights = lasso_cv(values, targets, folds)
    for target, alpha, ours in zip(targets.T, alphas, weights.T, strict=True):
        reference = Lasso(alpha, tol=1e-10, max_iter=100_000).fit(values, target)
        np.testing.assert_allclose(ours, reference.coef_, atol=1e-3)
        grid = alpha * 1e-3 ** (np.arange(-2, 3) / 15)
        best = LassoCV(alphas=grid, cv=PredefinedSplit(folds), max_iter=100_000).fit(values, target)
        assert best.alpha_ == pytest.approx(alpha)


def test_the_logistic_regression_agrees_with_scikit_learn(planted):
    values, classes = planted[0][:, 6:], planted[1]
    reference = LogisticRegression(C=1 / (0.01 * 600), tol=1e-8, max_iter=1000).fit(values, classes)
    ours = logistic_regression(values, classes, penalty=0.01)
    np.testing.assert_allclose(ours[:-1].T, reference.coef_, atol=0.02)


def test_grouping_keeps_a_clips_frames_from_vouching_for_each_other():
    random = np.random.default_rng(0)
    clips = np.arange(40).repeat(20)
    values = random.normal(size=(40, 30))[clips] + 0.01 * random.normal(size=(800, 30))
    grouped, leaky = (LassoRFE(5).fit(values, clips % 2, groups) for groups in (clips, None))
    assert grouped.alphas_.min() > 20 * leaky.alphas_.max()
