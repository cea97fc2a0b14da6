"""Holds a stream of rows to a rate."""

from bisect import bisect_left
from collections.abc import Sequence

_GOLDEN = (5**0.5 - 1) / 2


class Thinning:
    """Each second earns `per_s` rows, and at most a second's worth is saved up. 0 keeps all."""

    def __init__(self, per_s: float, start_s: float) -> None:
        self._per_s = per_s
        self._time_s = start_s
        self._credit = 0.0
        self._phase = 0.5

    def choose(self, counts: Sequence[int], time_s: float) -> list[list[int]]:
        """Which members of each group to keep: evenly spaced, as if the groups were one."""
        total = allowed = sum(counts)
        if self._per_s:
            earned = self._credit + self._per_s * (time_s - self._time_s)
            self._credit, self._time_s = min(earned, max(self._per_s, 1)), time_s
            allowed = min(total, int(self._credit))
            self._credit -= allowed
        # A shifting phase, or small groups at the ends would always be passed over.
        self._phase = (self._phase + _GOLDEN) % 1
        shift, chosen, start = int(self._phase * total), [], 0
        picks = [(number * total + shift) // allowed for number in range(allowed)]
        for count in counts:
            members = picks[bisect_left(picks, start) : bisect_left(picks, start + count)]
            chosen.append([member - start for member in members])
            start += count
        return chosen
