"""How much a rare class counts."""

import numpy as np

from features.contract import Floats
from recognition.splits import Integers


def class_weights(targets: Integers, balance: float) -> Floats:
    """At a balance of 1 all classes weigh the same in sum; at 0 all samples do. They average 1."""
    weights = np.bincount(targets).clip(1) ** -float(balance)
    return np.asarray(weights / weights[targets].mean(), np.float32)
