"""SCENET-3D, on a sample's keyframes."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from features.contract import Floats, Row
from features.geometry.space import thirteen_in, unit_skeleton
from pipeline.errors import UsageError
from pipeline.kinds.contract import Variants, leaving_out
from pipeline.kinds.network import Arrays, NetworkKind
from pipeline.kinds.reading import read_skeletons, spread_through
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import PEOPLE_TABLE, by_recording
from recognition.options import TrainOptions
from recognition.scenet_inputs import COLUMNS, WIDTH
from recognition.skeletons import Skeleton

if TYPE_CHECKING:
    from recognition.classifier import Builder

_INPUTS = {"geometry": ("cloud", "surfaces"), "scene": ("objects", "textures")}
_STORED_STEPS = 256


class SceNetKind(NetworkKind):
    name = "scenet3d"

    @classmethod
    def ablations(cls, options: TrainOptions, tables: Collection[str]) -> Variants:
        absent = {*options.without, *cls.lacks(options, tables)}
        inputs = [name for name in COLUMNS if name not in absent]
        found = leaving_out(options, *inputs) if len(inputs) > 1 else {}
        if "scene" in tables:
            found["without preprocessing"] = {"scene.preprocess": False}
        return found

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [PEOPLE_TABLE]

    @staticmethod
    def may_use(options: TrainOptions) -> Sequence[str]:
        return list(_INPUTS)

    @classmethod
    def lacks(cls, options: TrainOptions, tables: Collection[str]) -> list[str]:
        return [name for table in super().lacks(options, tables) for name in _INPUTS[table]]

    def builder(self, *, is_new: bool) -> "Builder":
        from recognition.scenet import SceNet

        return SceNet

    def inputs(self, samples: Sequence[Sample], selection: pa.Table | None) -> list[Arrays | None]:
        if {*self.options.without, *self.lacks(self.options, self.sources)} >= COLUMNS.keys():
            raise UsageError("train.without leaves scenet3d no input.")
        people = self.sources[PEOPLE_TABLE]
        found = read_skeletons(people, samples, _STORED_STEPS, with_guessed_depth=True)
        skeletons = dict(zip(samples, found, strict=True))

        def of_recording(together: Sequence[Sample]) -> list[Arrays | None]:
            stored = self._descriptors(together)
            return [
                (own := skeletons[sample]) and {"sequences": self._sequence(sample, own, *stored)}
                for sample in together
            ]

        return by_recording(of_recording, samples)

    def _sequence(
        self,
        sample: Sample,
        skeleton: Skeleton,
        rooms: dict[float, Row],
        people: dict[tuple[float, int], Row],
    ) -> Floats:
        """At the keyframes or, where the pose is all that there is, at even steps."""
        times_s = np.array(list(rooms)) if rooms else skeleton.times_s
        times_s = times_s[spread_through(times_s, sample, self.options.keyframes)]
        if "geometry" not in self.sources:  # the pose's own depth stands in for MiDaS
            joints = skeleton.at(times_s).joints[:, thirteen_in(skeleton.layout)]
            guesses = zip(times_s, unit_skeleton(joints), strict=True)
            people = {
                (time_s, skeleton.track): {"keypoints": each.ravel()} for time_s, each in guesses
            }
        inputs = (rooms.get(t, {}) | people.get((t, skeleton.track), {}) for t in times_s)
        return np.array(list(map(self._vector, inputs)))

    def _descriptors(
        self, together: Sequence[Sample]
    ) -> tuple[dict[float, Row], dict[tuple[float, int], Row]]:
        """The inputs of each keyframe, and of each person in it, by time."""
        rooms = {
            row["time_s"]: {"objects": row["akaze"] + row["mser"], "textures": row["gabor"]}
            for row in self._rows("scene", together, ["akaze", "mser", "gabor"])
        }
        people, surfaces = {}, ["normal_histogram", "mean_normal", "zernike"]
        for row in self._rows("geometry", together, ["track", "joints", "cloud_shape", *surfaces]):
            room = rooms.setdefault(row["time_s"], {})
            room["surfaces"] = [value for name in surfaces for value in row[name]]
            if row["joints"]:
                person = {"keypoints": row["joints"], "cloud": row["cloud_shape"]}
                people[row["time_s"], row["track"]] = person
        return rooms, people

    def _vector(self, inputs: dict[str, Any]) -> Floats:
        vector = np.full(WIDTH, np.nan, np.float32)
        for name in inputs.keys() - self.options.without:
            vector[COLUMNS[name]] = inputs[name]
        return vector

    def _rows(self, table: str, together: Sequence[Sample], columns: list[str]) -> list[Row]:
        if not (source := self.sources.get(table)):
            return []
        parts = (
            source.table.read(part, ["time_s", *columns]) for part in source.parts_of(together)
        )
        return [row for part in parts for row in part.to_pylist()]
