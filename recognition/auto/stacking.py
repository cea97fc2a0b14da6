"""Weighs the streams by how well they did on people whom they had not seen."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from features.contract import Floats, Integers

_PRIOR_SAMPLES = 2  # how hard the weights are drawn towards 1


def stream_weights(scores: Floats, targets: Integers, importance: Floats) -> Floats:
    """Those, never negative, under which softmax(scores @ weights) is calibrated best.

    `scores` are (samples, classes, streams), scaled so that 1 is a fair guess at each weight.
    """
    truth = np.eye(scores.shape[1])[targets]

    def objective(weights: Floats) -> tuple[float, Floats]:
        log_chances = log_softmax(scores @ weights, axis=1)
        loss = -importance @ (truth * log_chances).sum(axis=1)
        gradient = np.einsum("n,nc,ncs->s", importance, np.exp(log_chances) - truth, scores)
        pull = _PRIOR_SAMPLES * (weights - 1)
        return loss + pull @ (weights - 1) / 2, gradient + pull

    count = scores.shape[2]
    return np.asarray(minimize(objective, np.ones(count), jac=True, bounds=[(0, None)] * count).x)
