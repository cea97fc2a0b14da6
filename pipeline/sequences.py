"""Reads stored pose features as the fixed-length sequences that models take."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from features.contract import Floats
from features.skeleton import at_times
from pipeline.errors import UsageError
from pipeline.samples import Sample
from storage.tables import Part, Table

if TYPE_CHECKING:
    from recognition.classifier import Classifier

Mask = NDArray[np.bool_]

FEATURE_TABLE = "pose_features"


class Track(NamedTuple):
    """One person's rows of a recording."""

    times_s: Floats
    values: Floats
    columns: Sequence[str]

    def between(self, start_s: float, end_s: float) -> "Track":
        rows = slice(*np.searchsorted(self.times_s, (start_s, end_s)))
        return Track(self.times_s[rows], self.values[rows], self.columns)

    def resampled(self, steps: int) -> Floats:
        """(steps, columns), evenly in time from the first row to the last."""
        wanted_s = np.linspace(self.times_s[0], self.times_s[-1], steps)
        sequence = at_times(wanted_s, self.times_s, self.values)
        if "progress" in self.columns:  # through the sample, wherever in its track that lies
            sequence[:, self.columns.index("progress")] = np.arange(steps) / steps
        return sequence


def read_tracks(
    table: Table,
    parts: Sequence[Part],
    columns: Sequence[str],
    spans_s: Sequence[tuple[float, float]] = ((0, np.inf),),
) -> dict[int, Track]:
    """A recording's tracks. Only rows within `spans_s` are held in memory."""
    pieces = []
    for part in parts:
        rows = table.read(part, ["time_s", "track", *columns])
        times_s, tracks = rows["time_s"].to_numpy(), rows["track"].fill_null(-1).to_numpy()
        within = [(start_s <= times_s) & (times_s < end_s) for start_s, end_s in spans_s]
        keep = np.any(within, axis=0) & (tracks >= 0)
        pieces.append((tracks[keep], times_s[keep], _matrix(rows.select(columns))[keep]))
    tracks, times_s, values = map(np.concatenate, zip(*pieces, strict=True))
    return {
        int(track): Track(times_s[tracks == track], values[tracks == track], columns)
        for track in np.unique(tracks)
    }


def _matrix(rows: pa.Table) -> Floats:
    [batch] = rows.combine_chunks().to_batches()
    return np.asarray(batch.to_tensor(null_to_nan=True))


class Examples:
    """Samples as arrays. Those in which nobody was found have zeros, and `found` false."""

    def __init__(
        self, table: Table, samples: Sequence[Sample], columns: Sequence[str], steps: int
    ) -> None:
        self.labels = np.array([sample.label for sample in samples])
        self.sequences = np.zeros((len(samples), steps, len(columns)), np.float32)
        self.durations_s = np.zeros(len(samples))
        self.found = np.zeros(len(samples), bool)
        parts = table.complete()

        def fill(rows: list[int]) -> None:
            recording = samples[rows[0]].recording
            if recording not in parts:
                raise UsageError(
                    f"The features of {samples[rows[0]].video!r} are gone from {table.address}."
                )
            spans_s = [(samples[row].start_s, samples[row].end_s) for row in rows]
            tracks = read_tracks(table, parts[recording], columns, spans_s)
            for row, span_s in zip(rows, spans_s, strict=True):
                wanted = samples[row].track
                pieces = [t.between(*span_s) for n, t in tracks.items() if wanted in (None, n)]
                piece = max(pieces, key=lambda piece: len(piece.times_s), default=None)
                if piece and len(piece.times_s):
                    self.sequences[row] = piece.resampled(steps)
                    self.durations_s[row], self.found[row] = np.ptp(piece.times_s), True
                elif span_s[0] >= (end_s := table.footer(parts[recording][-1])["end_s"]):
                    raise UsageError(
                        f"A label of {samples[row].video!r} starts at {span_s[0]:g} s, but the "
                        f"video ends at {end_s:g} s."
                    )

        by_recording = groupby(range(len(samples)), lambda row: samples[row].recording)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(fill, [list(rows) for _, rows in by_recording]))

    def answers(self, classifier: "Classifier", rows: Mask, columns: Any) -> NDArray[np.object_]:
        answers = np.full(len(rows), None)
        asked = rows & self.found
        answers[asked] = classifier.predict(self.sequences[asked][..., columns])[0]
        return answers
