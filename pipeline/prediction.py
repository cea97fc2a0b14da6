"""Labels recordings with a trained model: a clip whole, a long recording window by window."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.importing import check_inputs
from pipeline.kinds.contract import Answer
from pipeline.model import Model, recordings_in
from pipeline.planner import Plan, make_plan
from pipeline.progress import Progress, unwatched
from pipeline.samples import Sample
from pipeline.settings import Settings
from pipeline.shard import Outcome, run_plan
from pipeline.tracks import PEOPLE_TABLE, Track, read_tracks
from pipeline.workspace import predictions_of
from storage.catalogue import Entry, video_names
from storage.tables import Part

Row = dict[str, Any]

_COLUMNS = {
    "track": pa.int32(),
    "start_s": pa.float64(),
    "end_s": pa.float64(),
    "label": pa.string(),
    "score": pa.float64(),
}
_RECORDINGS_AT_ONCE = 256


class _Window(NamedTuple):
    """What the model is shown, and the time for which its answer stands."""

    sample: Sample
    start_s: float
    end_s: float


def extract_for(
    model: Model, videos: str | Path, today: Settings, progress: Progress
) -> tuple[Plan, Outcome]:
    """Extract what the model reads, with the settings that it was trained with."""
    plan = make_plan(model.store, videos, model.settings(today), only=model.versions)
    check_inputs(plan, videos, f"The model {model.name}")
    if not plan.work and all(entry.status == "skipped" for entry in plan.settled):
        raise UsageError(f"There are no videos in {videos}.")
    return plan, run_plan(plan, progress, remember=False)


def predict(model: Model, entries: Sequence[Entry], progress: Progress) -> pa.Table:
    """Rows for each extracted entry."""
    readable = recordings_in(model.sources)
    named = sorted(
        (entry.path, entry.recording)
        for entry in entries
        if entry.present and entry.recording and entry.recording in readable
    )
    rows = dict(_predictions(model, sorted({recording for _, recording in named}), progress))
    return pa.Table.from_pylist(
        [{"video": video, **row} for video, recording in named for row in rows[recording]],
        pa.schema({"video": pa.string(), **_COLUMNS}),
    )


def store_predictions(model: Model, progress: Progress = unwatched) -> int:
    """Label each recording that the model can read and has not labelled. Returns their count."""
    schema = pa.schema({"recording": pa.string(), **_COLUMNS, "model": pa.string()})
    table = predictions_of(model.store, model.name)
    table.declare({"model": model.name}, schema)
    current = recordings_in(model.sources) & video_names(model.store.catalogue.entries()).keys()
    due = sorted(current - table.complete().keys())
    for recording, rows in _predictions(model, due, progress):
        marked = [row | {"recording": recording, "model": model.name} for row in rows]
        table.write(Part(recording, 0, last=True), pa.Table.from_pylist(marked, schema), {})
    return len(due)


def _predictions(
    model: Model, recordings: Sequence[str], progress: Progress
) -> Iterator[tuple[str, list[Row]]]:
    """A recording with nobody in it gets one empty row."""
    lengths = model.folder.read("lengths.json")
    people = model.sources[PEOPLE_TABLE]
    for first in range(0, len(recordings), _RECORDINGS_AT_ONCE):
        windows = {
            recording: _windows(
                recording, read_tracks(people.table, people.parts[recording]), **lengths
            )
            for recording in recordings[first : first + _RECORDINGS_AT_ONCE]
        }
        answers = iter(model.answers([each.sample for own in windows.values() for each in own]))
        for recording, own in windows.items():
            yield recording, _merged(own, islice(answers, len(own))) or [{}]
        progress("Predicting", first + len(windows), len(recordings))


def _windows(
    recording: str, tracks: dict[int, Track], typical_s: float, longest_s: float
) -> list[_Window]:
    # A glimpse says nothing about an activity, unless it is all that there is.
    enough_s = min(max((track.length_s for track in tracks.values()), default=0), typical_s / 4)
    return [
        _Window(Sample(recording, *shown_s, number, "", None, None, None, recording), *stands_s)
        for number, track in tracks.items()
        if track.length_s >= enough_s
        for shown_s, stands_s in _spans(track, max(typical_s, 0.5), longest_s)
    ]


def _spans(
    track: Track, window_s: float, longest_s: float
) -> Iterable[tuple[tuple[float, float], tuple[float, float]]]:
    times_s = track.times_s
    start_s = times_s[0]
    end_s = times_s[-1] + (np.median(np.diff(times_s)) if len(times_s) > 1 else 0)
    if track.length_s <= np.clip(longest_s, 1.5 * window_s, 3 * window_s):
        return [((0, np.inf), (start_s, end_s))]
    # Windows overlap by half, and each speaks for the time nearest to its middle.
    count = int(np.ceil(2 * (end_s - start_s) / window_s)) - 1
    starts_s = np.linspace(start_s, end_s - window_s, count)
    starts_s = np.array([s for s in starts_s if len(track.between(s, s + window_s).times_s)])
    edges_s = [start_s, *(starts_s[:-1] + starts_s[1:] + window_s) / 2, end_s]
    return zip(((s, s + window_s) for s in starts_s), pairwise(edges_s), strict=True)


def _merged(windows: Sequence[_Window], answers: Iterable[Answer | None]) -> list[Row]:
    """Neighbouring windows of one track and label become one row."""
    rows = []
    pairs = zip(windows, answers, strict=True)
    for (track, label), group in groupby(pairs, lambda p: (p[0].sample.track, p[1] and p[1].label)):
        run, given = zip(*group, strict=True)
        if label:
            span = {"start_s": round(run[0].start_s, 3), "end_s": round(run[-1].end_s, 3)}
            score = round(float(np.mean([answer.score for answer in given])), 4)
            rows.append({"track": track, **span, "label": label, "score": score})
    return rows
