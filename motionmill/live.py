"""Recognising discovered activities while poses arrive."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from features.contract import Row
from features.geometry.space import thirteen_in
from pipeline.errors import UsageError, as_usage_errors
from pipeline.kinds.discovery import load_rooms, room_for
from pipeline.kinds.reading import axes_of, layout_of
from pipeline.learning import discovering
from pipeline.learning.prediction import as_row
from pipeline.learning.tracks import PEOPLE_TABLE
from pipeline.workspace import Location, Workspace
from recognition.discovery.online import Recogniser
from recognition.discovery.paths import Path


class LiveTimeline:
    """Takes rows like those of `pose`, in order of time, and gives rows like those of `predict`."""

    @as_usage_errors()
    def __init__(
        self, model: str | None = None, *, camera: str | None = None, store: Location | None = None
    ) -> None:
        made = discovering.latest(Workspace(store).store, model)
        if made.options.local != "pose":
            raise UsageError(f"{made.name} reads {made.options.local}, which poses do not give.")
        rooms, pose = load_rooms(made.fitted.weights, made.options), made.sources[PEOPLE_TABLE]
        self._recogniser = Recogniser(room_for(rooms, camera, "This stream"))
        self._axes, self._layout = axes_of(pose), layout_of(pose.table)
        self._max_gap_s = made.description["extraction"]["pose"]["max_gap_s"]
        self._seen_s: dict[int, float] = {}

    def push(self, rows: Iterable[Mapping[str, Any]]) -> list[Row]:
        """The spans that these rows confirm. A row whose `track` is None only passes time."""
        spans = []
        for row in rows:
            time_s = row["time_s"]
            for track, seen_s in list(self._seen_s.items()):
                if time_s - seen_s > self._max_gap_s:
                    del self._seen_s[track]
                    spans += self._recogniser.leave(track)
            if row["track"] is not None:
                if not set(self._axes) <= row.keys():
                    raise UsageError(f"The model reads the columns {', '.join(self._axes)}.")
                joints = np.array([row[axis] for axis in self._axes], np.float32).T
                if len(joints) != len(self._layout.joints):
                    raise UsageError(
                        f"The model reads {self._layout.name}, not {len(joints)} joints."
                    )
                step = Path(np.array([time_s]), joints[None, thirteen_in(self._layout)])
                self._seen_s[row["track"]] = time_s
                spans += self._recogniser.push(row["track"], step)
        return list(map(as_row, spans))

    def finish(self) -> list[Row]:
        """What was still open."""
        self._seen_s.clear()
        return list(map(as_row, self._recogniser.finish()))
