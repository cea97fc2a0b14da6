"""The default: the skeleton, fused with trajectories and appearance where the store has them."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from features.contract import Integers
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
from pipeline.learning.samples import Sample
from pipeline.learning.sliding import Slid
from pipeline.learning.splitting import groups_of
from pipeline.learning.tracks import PEOPLE_TABLE, Track
from pipeline.learning.windows import OVERLAP, LabelledTrack, windows_on
from recognition.options import TrainOptions
from recognition.skeletons import Skeleton
from recognition.timelines import Course
from recognition.watcher import Watcher

if TYPE_CHECKING:
    from recognition.auto.streams import Evidence

_STORED_STEPS = 96
_STRETCH_WINDOWS, _STRETCH_STEPS, _MOST_STRETCHES = 4, 128, 3000
_SWEPT_AT_ONCE = 256
_TABLES = ("trajectories", "appearance")

Seen = list[tuple[Sample, Skeleton]]


class AutoKind(Kind):
    name = "auto"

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
        repeats = OVERLAP if any(sample.is_interval for sample in samples) else 1
        ensemble = Ensemble.fit(evidence_of, tables, labels, groups, self.options, watcher, repeats)
        return ensemble.to_bytes()

    def fit_sweeper(
        self, tracks: Sequence[LabelledTrack], window_s: float, watcher: Watcher
    ) -> bytes | None:
        from recognition.auto.sweeper import fit_sweeper

        hop_s = max(window_s, sum(each.track.length_s for each in tracks) / _MOST_STRETCHES)
        stretches, labels = [], []
        for track in (each for each in tracks if each.track.length_s >= window_s):
            for stretch in self._stretches(track.windows(_STRETCH_WINDOWS * window_s, hop_s)):
                if any(own := track.labels_at(stretch.times_s)):
                    stretches.append(stretch)
                    labels.append(own)
        if len({label for own in labels for label in own} - {""}) < 2:
            return None
        return fit_sweeper(stretches, labels, self.options, watcher).to_bytes()

    def courses(self, recordings: Sequence[Sample], fitted: Fitted) -> Slid:
        """Windows know best what is done, and the sweeper when."""
        from recognition.auto.sweeper import Sweeper, sweep
        from recognition.classifier import Classifier

        def sharpened(recording: Sample, track: Track, course: Course) -> Course:
            windows = windows_on(recording, track, length_s, length_s / 2)
            if len(course.times_s) < 2:
                return course
            fine = []
            for first in range(0, len(windows), _SWEPT_AT_ONCE):
                fine += sweep(sweeper, self._stretches(windows[first : first + _SWEPT_AT_ONCE]))
            return course.sharpened(fine) if fine else course

        coarse = super().courses(recordings, fitted)
        length_s = _STRETCH_WINDOWS * fitted.lengths.window_s
        if not fitted.sweeper:
            return coarse
        sweeper = Classifier.from_bytes(Sweeper, fitted.sweeper)
        return [
            [(track, sharpened(recording, track, course)) for track, course in own]
            for recording, own in zip(recordings, coarse, strict=True)
        ]

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        from recognition.auto.ensemble import Ensemble

        ensemble = Ensemble.from_bytes(fitted.weights)
        return answered(
            samples,
            self._seen,
            lambda seen: ensemble.chances(self._evidence(seen)),
            ensemble.committee.classes,
        )

    def _stretches(self, windows: Sequence[Sample]) -> list[Skeleton]:
        found = read_skeletons(self.sources[PEOPLE_TABLE], windows, _STRETCH_STEPS)
        return [each for each in found if each and each.times_s[0] < each.times_s[-1]]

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
