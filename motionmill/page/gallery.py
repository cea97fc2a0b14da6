"""Pictures and motion curves of stored recordings."""

from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.contract import Row
from features.keyframe_pass import Keyframe
from motionmill.page.charts import Chart, Line
from motionmill.page.pictures import Picture
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import Source

_CURVE_POINTS = 300
_DRAWN = ["time_s", "start_s", "path_x_px", "path_y_px"]


class Gallery:
    def __init__(self, sources: Mapping[str, Source], *, show_faces: bool) -> None:
        self._sources, self._show_faces = sources, show_faces

    def picture(self, recording: str, time_s: float) -> Picture | None:
        """The nearest keyframe, with nothing drawn on it."""
        keyframe = self._keyframe(recording, time_s)
        return self._picture(recording, keyframe) if keyframe else None

    def snapshot(self, recording: str, time_s: float) -> str | None:
        if picture := self.picture(recording, time_s):
            picture.add_skeletons()
        return picture.as_url() if picture else None

    def showcase(self, recording: str) -> dict[str, Any]:
        """Its motion curve, and its liveliest keyframe under each table."""
        if not len(times_s := self._column("keyframes", recording, "time_s")):
            return {}
        curve = [
            self._column("motion", recording, name) for name in ("time_s", "intensity_px_per_s")
        ]
        time_s = times_s[np.interp(times_s, *curve).argmax()]
        keyframe = self._keyframe(recording, time_s)
        assert keyframe
        layers = {"skeleton": self._picture(recording, keyframe)}
        layers["skeleton"].add_skeletons()
        if rows := self._at("segmentation", recording, time_s):
            layers.setdefault("mask", self._picture(recording, keyframe)).add_masks(rows)
        if rows := self._at("depth", recording, time_s):
            layers.setdefault("depth", self._picture(recording, keyframe)).add_depth(rows[0])
        if (paths := self._part("trajectories", recording, time_s, _DRAWN)) is not None:
            rows = paths.filter((pc.field("start_s") <= time_s) & (pc.field("time_s") >= time_s))
            picture = layers["trajectories"] = self._picture(recording, keyframe)
            picture.add_paths(rows.to_pylist())
        bins = np.arange(0, len(curve[0]), len(curve[0]) // _CURVE_POINTS + 1)
        lines = [Line("motion", curve[0][bins], np.maximum.reduceat(curve[1], bins))]
        marks = times_s.tolist() if len(times_s) <= 64 else []
        return {
            "time_s": time_s,
            "layers": {name: picture.as_url() for name, picture in layers.items()},
            "curve": Chart(lines, "seconds; marks are keyframes", "pixels a second", marks),
        }

    def _keyframe(self, recording: str, time_s: float) -> Keyframe | None:
        if (rows := self._part("keyframes", recording, time_s)) is None:
            return None
        nearest = int(np.abs(rows["time_s"].to_numpy() - time_s).argmin())
        return Keyframe(rows[nearest : nearest + 1].to_pylist()[0], {})

    def _picture(self, recording: str, keyframe: Keyframe) -> Picture:
        poses = self._at("pose", recording, keyframe.row["time_s"])
        return Picture(keyframe.image, keyframe.picture_size_px, poses, show_faces=self._show_faces)

    def _at(self, table: str, recording: str, time_s: float) -> list[Row]:
        rows = self._part(table, recording, time_s)
        return [] if rows is None else list(rows.filter(pc.field("time_s") == time_s).to_pylist())

    def _part(
        self, table: str, recording: str, time_s: float, columns: list[str] | None = None
    ) -> pa.Table | None:
        if not (source := self._sources.get(table)) or recording not in source.parts:
            return None
        moment = Sample(
            recording, time_s, np.nextafter(time_s, inf), None, "", None, None, None, ""
        )
        return source.table.read(source.parts_of([moment])[0], columns)

    def _column(self, table: str, recording: str, name: str) -> Any:
        source = self._sources.get(table)
        parts = source.parts.get(recording, []) if source else []
        return np.concatenate([[], *(source.table.read(p, [name])[name] for p in parts if source)])
