"""SCENET-3D, on a sample's keyframes."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa

from features.contract import Floats, Row
from features.geometry.space import THIRTEEN_IN_BLAZEPOSE, unit_skeleton
from pipeline.errors import UsageError
from pipeline.kinds.network import NetworkKind
from pipeline.samples import Sample
from pipeline.tracks import PEOPLE_TABLE, read_tracks
from recognition.options import TrainOptions
from recognition.scenet_inputs import COLUMNS, WIDTH

_FROM_GEOMETRY = ("cloud", "surfaces")
_AXES = ["x_px", "y_px", "z_px"]


class SceNetKind(NetworkKind):
    may_use = ("geometry",)

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return ["scene"]

    def lacks(self) -> list[str]:
        return [] if "geometry" in self.sources else list(_FROM_GEOMETRY)

    def sequences(
        self, samples: Sequence[Sample], selection: pa.Table | None
    ) -> list[Floats | None]:
        if {*self.options.without, *self.lacks()} >= COLUMNS.keys():
            raise UsageError("train.without leaves scenet3d no input.")
        by_recording = [list(group) for _, group in groupby(samples, lambda each: each.recording)]
        with ThreadPoolExecutor(4) as pool:
            return list(chain.from_iterable(pool.map(self._of_recording, by_recording)))

    def _of_recording(self, samples: Sequence[Sample]) -> list[Floats | None]:
        scene = self._rows("scene", samples[0], ["frame", "time_s", "akaze", "mser", "gabor"])
        times_s = np.array([row["time_s"] for row in scene])
        rooms, people = self._descriptors(scene, samples[0])
        source = self.sources[PEOPLE_TABLE]
        tracks = read_tracks(source.table, source.parts_of(samples[0]))

        def sequence(sample: Sample) -> Floats | None:
            span_s = sample.start_s, sample.end_s
            seen = Counter({n: len(t.between(*span_s).times_s) for n, t in tracks.items()})
            track = (
                max(seen, key=seen.__getitem__, default=-1)
                if sample.track is None
                else sample.track
            )
            if not seen[track]:
                return None
            first, end = times_s.searchsorted(span_s)
            if first == end:  # a short interval between two keyframes takes the nearer
                first = np.abs(times_s - np.mean(span_s)).argmin()
            steps = (np.arange(self.options.keyframes) + 0.5) / self.options.keyframes
            frames = [scene[first + int(step * max(end - first, 0))]["frame"] for step in steps]
            return np.array([self._vector(rooms[f] | people.get((f, track), {})) for f in frames])

        return list(map(sequence, samples))

    def _descriptors(
        self, scene: Sequence[Row], sample: Sample
    ) -> tuple[dict[int, Row], dict[tuple[int, int], Row]]:
        """The inputs of each keyframe, and of each person in it."""
        rooms = {
            r["frame"]: {"objects": r["akaze"] + r["mser"], "textures": r["gabor"]} for r in scene
        }
        people = {}
        if self.lacks():  # the pose network's own guess at depth stands in for MiDaS
            for row in self._rows(PEOPLE_TABLE, sample, ["frame", "track", *_AXES], list(rooms)):
                if row["track"] is not None:
                    joints = np.column_stack([row[axis] for axis in _AXES])[THIRTEEN_IN_BLAZEPOSE]
                    people[row["frame"], row["track"]] = {
                        "keypoints": unit_skeleton(joints).ravel()
                    }
            return rooms, people
        surfaces = ["normal_histogram", "mean_normal", "zernike"]
        for row in self._rows(
            "geometry", sample, ["frame", "track", "joints", "cloud_shape", *surfaces]
        ):
            rooms[row["frame"]]["surfaces"] = [value for name in surfaces for value in row[name]]
            if row["joints"]:
                person = {"keypoints": row["joints"], "cloud": row["cloud_shape"]}
                people[row["frame"], row["track"]] = person
        return rooms, people

    def _vector(self, inputs: dict[str, Any]) -> Floats:
        vector = np.full(WIDTH, np.nan, np.float32)
        for name in inputs.keys() - self.options.without:
            vector[COLUMNS[name]] = inputs[name]
        return vector

    def _rows(
        self, table: str, sample: Sample, columns: list[str], frames: list[int] | None = None
    ) -> list[Row]:
        source, rows = self.sources[table], []
        for part in source.parts_of(sample):
            read = source.table.read(part, columns)
            rows += (read.filter(np.isin(read["frame"], frames)) if frames else read).to_pylist()
        return rows
