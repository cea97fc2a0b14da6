"""A linear SVM on Fisher vectors or histograms of one person's local descriptors."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from features.tdd import STREAM_COLUMNS
from pipeline.errors import UsageError
from pipeline.kinds.contract import Answer, Fitted, Kind, answered, require_two_labels
from pipeline.kinds.reading import read_rows
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import PEOPLE_TABLE, map_tracks
from recognition.options import TrainOptions
from recognition.watcher import Watcher

if TYPE_CHECKING:
    from recognition.bags import Piece
    from recognition.encoding import BagEncoder

# The table and columns of each descriptor that is not a column of `trajectories`.
_ELSEWHERE = {
    "tdd_spatial": ("tdd", STREAM_COLUMNS["spatial"]),
    "tdd_temporal": ("tdd", STREAM_COLUMNS["temporal"]),
    "distance": ("pose_geometry", ["distance"]),
    "angle": ("pose_geometry", ["angle_rad"]),
}
_TDD_COMPONENTS = 64


class TrajectoryKind(Kind):
    name = "trajectories"

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return list(_columns(options))

    def fit(
        self,
        samples: Sequence[Sample],
        validation: Sequence[Sample],
        selection: pa.Table | None,
        watcher: Watcher,
    ) -> bytes:
        from recognition.svm import BagClassifier, NoDescriptorsError

        seen = [sample for sample, _ in self._seen(samples)]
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
        return answered(
            samples,
            self._seen,
            lambda seen: classifier.chances(self._pieces([each for each, _ in seen]), len(seen)),
            classifier.classes,
        )

    def _seen(self, samples: Sequence[Sample]) -> list[tuple[Sample, int]]:
        """Somebody who keeps still has no descriptors, and that is something to go by."""
        tracks = map_tracks(lambda track: track.number, self.sources[PEOPLE_TABLE], samples)
        return [(s, track) for s, track in zip(samples, tracks, strict=True) if track is not None]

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
        from recognition.bags import Piece

        for table, names in _columns(self.options).items():
            for number, _, columns in read_rows(self.sources[table], samples, names):
                yield from (Piece(number, name, rows) for name, rows in columns.items())


def place_of(descriptor: str) -> tuple[str, Sequence[str]]:
    """Its table and columns."""
    return _ELSEWHERE.get(descriptor, ("trajectories", [descriptor]))


def _columns(options: TrainOptions) -> dict[str, list[str]]:
    """Of each table that the chosen descriptors are in."""
    found: dict[str, list[str]] = {}
    for descriptor in sorted(set(options.descriptors)):
        table, names = place_of(descriptor)
        found.setdefault(table, []).extend(names)
    return found
