"""The default: the skeleton, fused with trajectories and appearance where the store has them."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from pipeline.kinds.contract import (
    Answer,
    Fitted,
    Kind,
    Variants,
    answered,
    leaving_out,
    require_two_labels,
)
from pipeline.kinds.reading import read_rows, read_skeletons
from pipeline.samples import Sample
from pipeline.splitting import groups_of
from pipeline.tracks import PEOPLE_TABLE
from recognition.options import TrainOptions
from recognition.skeletons import Skeleton
from recognition.splits import Integers
from recognition.watcher import Watcher

if TYPE_CHECKING:
    from recognition.auto.streams import Evidence

_STORED_STEPS = 96
_TABLES = ("trajectories", "appearance")

Seen = list[tuple[Sample, Skeleton]]


class AutoKind(Kind):
    @classmethod
    def ablations(cls, options: TrainOptions, tables: Collection[str]) -> Variants:
        return leaving_out(options, "augmentation", *(t for t in _TABLES if t in tables))

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [PEOPLE_TABLE]

    @staticmethod
    def may_use(options: TrainOptions) -> Sequence[str]:
        return [table for table in _TABLES if table not in options.without]

    def fit(
        self,
        samples: Sequence[Sample],
        validation: Sequence[Sample],
        selection: pa.Table | None,
        watcher: Watcher,
    ) -> bytes:
        """It validates on folds of its own, so that the gate's subjects have no say in it."""
        from recognition.auto.ensemble import Ensemble

        def evidence_of(numbers: Integers) -> "Evidence":
            return self._evidence([seen[number] for number in numbers])

        seen = self._seen(samples)
        labels = [sample.label for sample, _ in seen]
        require_two_labels(labels)
        tables = [table for table in _TABLES if table in self.sources]
        groups = groups_of([sample for sample, _ in seen])
        return Ensemble.fit(evidence_of, tables, labels, groups, self.options, watcher).to_bytes()

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        from recognition.auto.ensemble import Ensemble

        ensemble = Ensemble.from_bytes(fitted.weights)
        return answered(
            samples,
            self._seen,
            lambda seen: ensemble.chances(self._evidence(seen)),
            ensemble.committee.classes,
        )

    def _seen(self, samples: Sequence[Sample]) -> Seen:
        skeletons = read_skeletons(self.sources[PEOPLE_TABLE], samples, _STORED_STEPS)
        return [(sample, each) for sample, each in zip(samples, skeletons, strict=True) if each]

    def _evidence(self, seen: Seen) -> "Evidence":
        from recognition.auto.streams import Evidence

        samples = [sample._replace(track=skeleton.track) for sample, skeleton in seen]
        return Evidence(
            [skeleton for _, skeleton in seen],
            lambda table, columns: read_rows(self.sources[table], samples, columns),
        )
