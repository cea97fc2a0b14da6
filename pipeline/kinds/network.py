"""What the kinds share that are one network."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.kinds.contract import Answer, Fitted, Kind, answered, require_two_labels
from pipeline.learning.samples import Sample
from recognition.watcher import Watcher

if TYPE_CHECKING:
    from recognition.classifier import Builder, Labelled

Arrays = Mapping[str, NDArray[Any]]
Seen = list[tuple[Sample, Arrays]]


class NetworkKind(Kind):
    @abstractmethod
    def builder(self, *, is_new: bool) -> "Builder":
        """A network that is not new will be given all its weights."""

    @abstractmethod
    def inputs(self, samples: Sequence[Sample], selection: pa.Table | None) -> list[Arrays | None]:
        """The network's arguments for each sample, or None where its person is not in view."""

    def layout_name(self) -> str:
        return ""

    def examples(self, samples: Sequence[Sample], selection: pa.Table | None) -> "Labelled":
        seen = self._seen(samples, selection)
        require_two_labels([sample.label for sample, _ in seen])
        return self._labelled(seen)

    def fit(
        self,
        samples: Sequence[Sample],
        validation: Sequence[Sample],
        selection: pa.Table | None,
        watcher: Watcher,
    ) -> bytes:
        from recognition.classifier import Classifier

        build, training = self.builder(is_new=True), self.examples(samples, selection)
        known = set(training.labels)
        seen = self._seen([each for each in validation if each.label in known], selection)
        held_out = self._labelled(seen) if seen else None
        return Classifier.fit(build, training, held_out, self.options, watcher).to_bytes()

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        from recognition.classifier import Classifier

        classifier = Classifier.from_bytes(self.builder(is_new=False), fitted.weights)
        return answered(
            samples,
            lambda batch: self._seen(batch, fitted.selection),
            lambda seen: classifier.chances(self._labelled(seen).arrays),
            classifier.classes,
        )

    def _seen(self, samples: Sequence[Sample], selection: pa.Table | None) -> Seen:
        inputs = self.inputs(samples, selection)
        return [(sample, each) for sample, each in zip(samples, inputs, strict=True) if each]

    def _labelled(self, seen: Seen) -> "Labelled":
        from recognition.classifier import Labelled

        arrays = {name: np.array([own[name] for _, own in seen]) for name in seen[0][1]}
        return Labelled(arrays, [sample.label for sample, _ in seen], self.layout_name())
