"""What the kinds share that give a network one array for each sample."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from features.contract import Floats
from pipeline.kinds.contract import Answer, Fitted, Kind, require_two_labels
from pipeline.samples import Sample
from recognition.watcher import Watcher

_SAMPLES_AT_ONCE = 4096


class NetworkKind(Kind):
    @abstractmethod
    def sequences(
        self, samples: Sequence[Sample], selection: pa.Table | None
    ) -> list[Floats | None]:
        """Float32 (steps, features) of each sample, or None where its person is not in view."""

    def examples(
        self, samples: Sequence[Sample], selection: pa.Table | None
    ) -> tuple[Floats, list[str]]:
        sequences = self.sequences(samples, selection)
        labels = [s.label for s, each in zip(samples, sequences, strict=True) if each is not None]
        require_two_labels(labels)
        return np.array([each for each in sequences if each is not None]), labels

    def fit(self, samples: Sequence[Sample], selection: pa.Table | None, watcher: Watcher) -> bytes:
        from recognition.classifier import Classifier

        return Classifier.fit(*self.examples(samples, selection), self.options, watcher).to_bytes()

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        from recognition.classifier import Classifier

        classifier = Classifier.from_bytes(fitted.weights)
        answers: list[Answer | None] = []
        for first in range(0, len(samples), _SAMPLES_AT_ONCE):
            sequences = self.sequences(samples[first : first + _SAMPLES_AT_ONCE], fitted.selection)
            found = np.array([each for each in sequences if each is not None])
            given = map(Answer, *classifier.predict(found))
            answers += [None if each is None else next(given) for each in sequences]
        return answers
