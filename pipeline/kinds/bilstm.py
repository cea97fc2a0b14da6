"""Lasso + RFE and the Bi-LSTM, on one person's pose features resampled to a fixed length."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from features.contract import Floats
from features.pose_features import NAMES
from features.skeleton import at_times
from pipeline.kinds.contract import Answer, Fitted, Kind, require_two_labels
from pipeline.samples import Sample
from pipeline.tracks import Track, map_tracks
from recognition.options import TrainOptions
from recognition.watcher import Watcher

_TABLE = "pose_features"
_SAMPLES_AT_ONCE = 4096


class BiLSTMKind(Kind):
    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [_TABLE]

    def select(self, samples: Sequence[Sample]) -> pa.Table:
        from recognition.selection import select_features

        chosen, importances = select_features(*self.examples(samples, NAMES), self.options)
        return pa.table({"feature": [NAMES[each] for each in chosen], "importance": importances})

    def fit(self, samples: Sequence[Sample], selection: pa.Table, watcher: Watcher) -> bytes:
        from recognition.classifier import Classifier

        examples = self.examples(samples, _columns(selection))
        return Classifier.fit(*examples, self.options, watcher).to_bytes()

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        from recognition.classifier import Classifier

        classifier = Classifier.from_bytes(fitted.weights)
        answers: list[Answer | None] = []
        for first in range(0, len(samples), _SAMPLES_AT_ONCE):
            batch = samples[first : first + _SAMPLES_AT_ONCE]
            sequences = self._sequences(batch, _columns(fitted.selection))
            found = np.array([each for each in sequences if each is not None])
            given = map(Answer, *classifier.predict(found))
            answers += [None if each is None else next(given) for each in sequences]
        return answers

    def examples(
        self, samples: Sequence[Sample], columns: Sequence[str]
    ) -> tuple[Floats, list[str]]:
        sequences = self._sequences(samples, columns)
        labels = [s.label for s, each in zip(samples, sequences, strict=True) if each is not None]
        require_two_labels(labels)
        return np.array([each for each in sequences if each is not None]), labels

    def _sequences(self, samples: Sequence[Sample], columns: Sequence[str]) -> list[Floats | None]:
        """Each is (steps, columns), evenly in time from the sample's first row to its last."""
        steps = self.options.stored_steps

        def resampled(track: Track) -> Floats:
            wanted_s = np.linspace(track.times_s[0], track.times_s[-1], steps)
            sequence = at_times(wanted_s, *track).astype(np.float32)
            if "progress" in columns:  # through the sample, wherever in its track that lies
                sequence[:, columns.index("progress")] = np.arange(steps) / steps
            return sequence

        return map_tracks(resampled, self.sources[_TABLE], samples, columns)


def _columns(selection: pa.Table) -> list[str]:
    return list(selection["feature"].to_pylist())
