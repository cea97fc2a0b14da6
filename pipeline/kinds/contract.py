"""What a kind of model does. Splits, folds, scores, the gate and prediction are common to all."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.samples import Sample
from pipeline.tracks import Source
from recognition.options import TrainOptions
from recognition.watcher import Watcher


class Answer(NamedTuple):
    label: str
    score: float


class Fitted(NamedTuple):
    selection: pa.Table | None
    weights: bytes  # safetensors


class Kind(ABC):
    """Joins stored rows to a learner. Samples come in order of recording and time.

    Import model libraries in the methods that use them: settings and plans load this module too.
    """

    may_use: ClassVar[tuple[str, ...]] = ()  # tables that it reads if the settings compute them

    def __init__(self, sources: Mapping[str, Source], options: TrainOptions) -> None:
        self.sources = sources
        self.options = options

    @staticmethod
    @abstractmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        """The tables that it reads. `sources` has these and all that they need."""

    def lacks(self) -> list[str]:
        """The inputs that it would use, but whose tables were not extracted."""
        return []

    def select(self, samples: Sequence[Sample]) -> pa.Table | None:
        """The `feature` and `importance` of what `fit` should use, if this kind selects."""
        return None

    @abstractmethod
    def fit(self, samples: Sequence[Sample], selection: pa.Table | None, watcher: Watcher) -> bytes:
        """The weights."""

    @abstractmethod
    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        """None for a sample that shows nothing to go by."""


def require_two_labels(labels: Sequence[str]) -> None:
    if len(set(labels)) < 2:
        raise UsageError(
            "The training part needs a person in view in videos of at least two labels."
        )
