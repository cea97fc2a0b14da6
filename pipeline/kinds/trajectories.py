"""A linear SVM on Fisher vectors or histograms of one person's local descriptors."""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.registry import EXTRACTORS
from features.tdd import STREAM_COLUMNS
from pipeline.errors import UsageError
from pipeline.kinds.contract import Answer, Fitted, Kind, require_two_labels
from pipeline.samples import Sample
from pipeline.tracks import PEOPLE_TABLE, map_tracks
from recognition.options import TrainOptions
from recognition.watcher import Watcher

if TYPE_CHECKING:
    from recognition.encoding import BagEncoder
    from recognition.svm import Piece

# The table and columns of each descriptor that is not a column of `trajectories`.
_ELSEWHERE = {
    "tdd_spatial": ("tdd", STREAM_COLUMNS["spatial"]),
    "tdd_temporal": ("tdd", STREAM_COLUMNS["temporal"]),
    "distance": ("pose_geometry", ["distance"]),
    "angle": ("pose_geometry", ["angle_rad"]),
}
_TDD_COMPONENTS = 64
_SAMPLES_AT_ONCE = 1024


class TrajectoryKind(Kind):
    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return list(_columns(options))

    def fit(self, samples: Sequence[Sample], selection: pa.Table | None, watcher: Watcher) -> bytes:
        from recognition.svm import BagClassifier, NoDescriptorsError

        seen = list(compress(samples, self._in_view(samples)))
        labels = [sample.label for sample in seen]
        require_two_labels(labels)
        tables = _columns(self.options).items()
        encoders = {name: self._encoder(table) for table, names in tables for name in names}
        try:
            return BagClassifier.fit(
                lambda: self._pieces(seen), labels, encoders, self.options.svm_cost, watcher
            ).to_bytes()
        except NoDescriptorsError as error:
            raise UsageError(
                f"The training part has no {error} descriptors. They need people who move, in "
                "videos that last longer than trajectories.duration_s."
            ) from None

    def answers(self, samples: Sequence[Sample], fitted: Fitted) -> list[Answer | None]:
        from recognition.svm import BagClassifier

        classifier = BagClassifier.from_bytes(fitted.weights)
        answers: list[Answer | None] = []
        for first in range(0, len(samples), _SAMPLES_AT_ONCE):
            batch = samples[first : first + _SAMPLES_AT_ONCE]
            given = map(Answer, *classifier.predict(self._pieces(batch), len(batch)))
            # Somebody who keeps still has no descriptors, and that is something to go by.
            answers += [
                a if seen else None for a, seen in zip(given, self._in_view(batch), strict=True)
            ]
        return answers

    def _in_view(self, samples: Sequence[Sample]) -> list[bool]:
        return [bool(each) for each in map_tracks(len, self.sources[PEOPLE_TABLE], samples)]

    def _encoder(self, table: str) -> "BagEncoder":
        from recognition.encoding import Codebook, FisherVectors

        words, seed = self.options.codebook_size, self.options.seed
        if self.options.encoding == "kmeans":
            return Codebook(words, random_state=seed)
        components = _TDD_COMPONENTS if table == "tdd" else None
        return FisherVectors(
            words, n_components=components, whiten=table == "tdd", random_state=seed
        )

    def _pieces(self, samples: Sequence[Sample]) -> Iterator["Piece"]:
        """The rows of each sample's person, or of anybody if it names none, a part at a time."""
        from recognition.svm import Piece

        for _, group in groupby(enumerate(samples), lambda each: each[1].recording):
            together = dict(group)
            for table, names in _columns(self.options).items():
                source = self.sources[table]
                ends = [
                    name for name in ("start_s", "time_s") if name in EXTRACTORS[table].schema.names
                ]
                for part in source.parts_of(next(iter(together.values()))):
                    rows = source.table.read(part, [*ends, "track", *names])
                    rows = rows.filter(pc.is_valid(rows["track"]))
                    middles_s = np.mean([rows[name].to_numpy() for name in ends], axis=0)
                    tracks = rows["track"].to_numpy()
                    values = {name: pc.list_flatten(rows[name]).to_numpy() for name in names}
                    for number, sample in together.items():
                        own = (sample.start_s <= middles_s) & (middles_s < sample.end_s)
                        if sample.track is not None:
                            own &= tracks == sample.track
                        for name in names if own.any() else ():
                            yield Piece(number, name, values[name].reshape(len(rows), -1)[own])


def _columns(options: TrainOptions) -> dict[str, list[str]]:
    """Of each table that the chosen descriptors are in."""
    found: dict[str, list[str]] = {}
    for descriptor in sorted(set(options.descriptors)):
        table, names = _ELSEWHERE.get(descriptor, ("trajectories", [descriptor]))
        found.setdefault(table, []).extend(names)
    return found
