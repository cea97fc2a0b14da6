"""Lasso + RFE and the Bi-LSTM, on one person's pose features resampled to a fixed length."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from features.pose_features import NAMES
from features.skeleton import at_times
from pipeline.kinds.contract import Variants, leaving_out
from pipeline.kinds.network import Arrays, NetworkKind
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import Track, map_tracks
from recognition.options import TrainOptions

if TYPE_CHECKING:
    from recognition.classifier import Builder

_TABLE = "pose_features"


class BiLSTMKind(NetworkKind):
    name = "bilstm"

    @classmethod
    def ablations(cls, options: TrainOptions, tables: Collection[str]) -> Variants:
        return leaving_out(options, "augmentation")

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [_TABLE]

    def builder(self, *, is_new: bool) -> "Builder":
        from recognition.bilstm import BiLSTM

        return BiLSTM

    def select(self, samples: Sequence[Sample]) -> pa.Table:
        from recognition.selection import select_features

        arrays, labels, _ = self.examples(samples, None)
        chosen, importances = select_features(arrays["sequences"], labels, self.options)
        return pa.table({"feature": [NAMES[each] for each in chosen], "importance": importances})

    def inputs(self, samples: Sequence[Sample], selection: pa.Table | None) -> list[Arrays | None]:
        """Each is (steps, columns), evenly in time from the sample's first row to its last."""
        steps = self.options.stored_steps
        columns = NAMES if selection is None else selection["feature"].to_pylist()

        def resampled(track: Track) -> Arrays:
            wanted_s = np.linspace(track.times_s[0], track.times_s[-1], steps)
            # A joint that the layout lacks gives constant columns, which selection leaves out.
            sequence = np.nan_to_num(at_times(wanted_s, *track[1:])).astype(np.float32)
            if "progress" in columns:  # through the sample, wherever in its track that lies
                sequence[:, columns.index("progress")] = np.arange(steps) / steps
            return {"sequences": sequence}

        return map_tracks(resampled, self.sources[_TABLE], samples, columns)
