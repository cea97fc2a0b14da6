"""k-means that chooses its own k."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from features.contract import Floats, Integers


def nearest(points: Floats, centres: Floats) -> Integers:
    return np.asarray(cdist(points, centres, "sqeuclidean").argmin(axis=1))


def centres_of(points: Floats, count: int, seed: int) -> Floats:
    """Fewer if there are fewer distinct points."""
    count = min(count, len(np.unique(points, axis=0)))
    return np.asarray(KMeans(count, n_init=3, random_state=seed).fit(points).cluster_centers_)


def bic(points: Floats, centres: Floats, least_spread: float) -> float:
    """Of equal spherical Gaussians, whose deviation is at least `least_spread`."""
    (n, d), k = points.shape, len(centres)
    members = nearest(points, centres)
    squares = ((points - centres[members]) ** 2).sum()
    variance = max(squares / (d * max(n - k, 1)), least_spread**2)
    sizes = np.unique(members, return_counts=True)[1]
    fit = sizes @ np.log(sizes / n) - n * d / 2 * np.log(2 * np.pi * variance)
    return float(fit - squares / (2 * variance) - k * (d + 1) / 2 * np.log(n))


def best_centres(points: Floats, most: int, least_spread: float, seed: int) -> Floats:
    tried = (centres_of(points, count, seed) for count in range(1, min(most, len(points)) + 1))
    return max(tried, key=lambda centres: bic(points, centres, least_spread))
