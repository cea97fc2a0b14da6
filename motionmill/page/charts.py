"""Lays out line charts and timelines, for the template to draw as SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from recognition.timelines import BACKGROUND, Span

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 352, 10, 180
_BAR_STEPS = 600


class Line(NamedTuple):
    name: str
    x: Any
    y: Any


@dataclass
class Chart:
    """Both axes start at 0."""

    lines: Sequence[Line]
    x_title: str
    y_title: str
    marks: Sequence[float] = ()  # on the x axis

    def __post_init__(self) -> None:
        self.x_ticks = _ticks(max(max(line.x) for line in self.lines))
        self.y_ticks = _ticks(max(max(line.y) for line in self.lines))

    def across(self, x: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * float(x) / self.x_ticks[-1], 1)

    def down(self, y: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * float(y) / self.y_ticks[-1], 1)

    def points(self, line: Line) -> str:
        pairs = (f"{self.across(x)},{self.down(y)}" for x, y in zip(line.x, line.y, strict=True))
        return " ".join(dict.fromkeys(pairs))


def _ticks(highest: float) -> list[float]:
    highest = float(highest) or 1
    steps = 10 ** np.floor(np.log10(highest / 5)) * np.array([1, 2, 5, 10])
    step = steps[5 * steps >= highest * (1 - 1e-9)][0]
    return [float(step * n) for n in range(int(np.ceil(highest / step - 1e-9)) + 1)]


def bar(spans: Iterable[Span], length_s: float) -> list[tuple[float, float, Span]]:
    """The start and width of each span, in percent. Those too thin to tell apart give way."""
    placed = {}
    for span in sorted(spans, key=lambda each: each.end_s - each.start_s):
        if span.label != BACKGROUND:
            start, end = (100 * each / length_s for each in (span.start_s, span.end_s))
            placed[round(start / 100 * _BAR_STEPS)] = round(start, 2), round(end - start, 2), span
    return list(placed.values())
