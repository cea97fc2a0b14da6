"""How far a mean over seeds or folds can be trusted."""

from collections.abc import Sequence

import numpy as np
from scipy import stats


def margin_95(values: Sequence[float]) -> float | None:
    """Half the width of the mean's 95% interval. One value has none."""
    if len(values) < 2:
        return None
    return float(stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5)


def paired_test(
    first: Sequence[float], second: Sequence[float]
) -> tuple[float | None, float | None]:
    """Student's t of first - second, and its two-tailed p. A constant gap has no finite t."""
    gaps = np.subtract(first, second)
    if len(gaps) < 2:
        return None, None
    if np.ptp(gaps) < 1e-12:
        return (0.0, 1.0) if abs(gaps[0]) < 1e-12 else (None, 0.0)
    result = stats.ttest_1samp(gaps, 0)
    return float(result.statistic), float(result.pvalue)
