"""What a kind of model does. Splits, folds, scores, the gate and prediction are common to all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import pyarrow as pa

from features.contract import Floats
from features.weights import Fetchable
from pipeline.errors import UsageError
from pipeline.learning.samples import Sample
from pipeline.learning.sliding import Slid, sliding
from pipeline.learning.tracks import PEOPLE_TABLE, Source
from pipeline.learning.windows import OVERLAP, LabelledTrack, Lengths
from recognition.options import TrainOptions
from recognition.timelines import Span
from recognition.watcher import Watcher

T = TypeVar("T")
Variants = Mapping[str, Mapping[str, Any]]  # name → settings

_SAMPLES_AT_ONCE = 512


class Answer(NamedTuple):
    chances: Mapping[str, float]  # of each class

    @property
    def label(self) -> str:
        return max(self.chances, key=self.chances.__getitem__)

    @property
    def score(self) -> float:
        return self.chances[self.label]


class Fitted(NamedTuple):
    selection: pa.Table | None
    weights: bytes  # safetensors
    lengths: Lengths
    sweeper: bytes | None = None


class Attention(NamedTuple):
    time_s: float  # of a keyframe
    box_px: Floats  # the corners of what the maps cover
    maps: Mapping[str, Floats]


class Kind(ABC):
    """Joins stored rows to a learner. Samples come in order of recording and time.

    Import model libraries in the methods that use them: settings and plans load this module too.
    """

    name: ClassVar[str]
    reads_whole_recordings: ClassVar[bool] = False  # or else one person's clips and windows

    def __init__(self, sources: Mapping[str, Source], options: TrainOptions) -> None:
        self.sources = sources
        self.options = options

    @staticmethod
    @abstractmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        """The tables that it reads. `sources` has these and all that they need."""

    @staticmethod
    def may_use(options: TrainOptions) -> Sequence[str]:
        """The tables that it reads too, if they have been extracted."""
        return []

    @classmethod
    def lacks(cls, options: TrainOptions, tables: Collection[str]) -> list[str]:
        """The inputs that it would use, but that these tables do not give."""
        return [table for table in cls.may_use(options) if table not in tables]

    @staticmethod
    def weights_for(options: TrainOptions) -> Sequence[Fetchable]:
        """What it starts from. The fitted model holds all that it needs."""
        return []

    @classmethod
    def ablations(cls, options: TrainOptions, tables: Collection[str]) -> Variants:
        """The changes worth trying to these options, given these tables."""
        return {}

    def select(self, samples: Sequence[Sample]) -> pa.Table | None:
        """The `feature` and `importance` of what `fit` should use, if this kind selects."""
        return None

    @abstractmethod
    def fit(
        self,
        samples: Sequence[Sample],
        validation: Sequence[Sample],
        selection: pa.Table | None,
        watcher: Watcher,
    ) -> bytes:
        """The weights. `validation`, which may be empty, is only for telling when to stop."""

    @abstractmethod
    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        """None for a sample that shows nothing to go by."""

    def fit_sweeper(
        self, tracks: Sequence[LabelledTrack], window_s: float, watcher: Watcher
    ) -> bytes | None:
        """The weights of whatever else it learns from untrimmed recordings."""
        return None

    def timelines(self, recordings: Sequence[Sample], fitted: Fitted) -> list[list[Span]]:
        """What each person in each recording does when."""
        return [
            [s for t, course in own for s in course.spans(t.number, float(t.times_s[0]), t.end_s)]
            for own in self.courses(recordings, fitted)
        ]

    def courses(self, recordings: Sequence[Sample], fitted: Fitted) -> Slid:
        def chances_of(windows: Sequence[Sample]) -> list[Mapping[str, float] | None]:
            return [each.chances if each else None for each in self.answers(windows, fitted)]

        hop_s = self.options.hop_s or fitted.lengths.window_s / (2 if fitted.sweeper else OVERLAP)
        return sliding(chances_of, recordings, self.sources[PEOPLE_TABLE], fitted.lengths, hop_s)

    def attention(self, samples: Sequence[Sample], fitted: Fitted) -> list[Attention | None]:
        """Where it looks in a keyframe of each sample, if it is a kind that looks."""
        return [None] * len(samples)


def leaving_out(options: TrainOptions, *parts: str) -> dict[str, Mapping[str, Any]]:
    present = (part for part in parts if part not in options.without)
    return {f"without {part.replace('_', ' ')}": {"train.without": [part]} for part in present}


def answered(
    samples: Sequence[Sample],
    look: Callable[[Sequence[Sample]], list[tuple[Sample, T]]],
    judge: Callable[[list[tuple[Sample, T]]], Floats],
    classes: Sequence[str],
) -> list[Answer | None]:
    """Batch by batch, `look` finds what there is to go by, and `judge` gives its chances."""
    answers = {}
    for first in range(0, len(samples), _SAMPLES_AT_ONCE):
        if seen := look(samples[first : first + _SAMPLES_AT_ONCE]):
            for (sample, _), chances in zip(seen, judge(seen).tolist(), strict=True):
                answers[sample] = Answer(dict(zip(classes, chances, strict=True)))
    return list(map(answers.get, samples))


def require_two_labels(labels: Sequence[str]) -> None:
    if len(set(labels)) < 2:
        raise UsageError(
            "The training part needs a person in view in videos of at least two labels."
        )
