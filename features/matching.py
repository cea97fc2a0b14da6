"""Pairs things off, the closest first."""

from collections.abc import Iterable


def paired_off(costs: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """From each candidate pair's cost and its two numbers. Neither side has a number twice."""
    pairs: dict[int, int] = {}
    for _, one, other in sorted(costs):
        if one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs
