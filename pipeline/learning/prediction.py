"""Labels recordings with a trained model: a timeline for each person."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa

from features.contract import Row
from pipeline.errors import UsageError
from pipeline.extraction.planner import Plan, make_plan
from pipeline.extraction.running import Outcome, run_plan
from pipeline.learning.model import Model, recordings_in
from pipeline.learning.samples import Sample
from pipeline.progress import Progress, unwatched
from pipeline.settings import Settings
from pipeline.sources.importing import check_inputs
from pipeline.sources.inputs import InputOptions
from pipeline.workspace import predictions_of
from recognition.timelines import Span
from storage.catalogue import Entry, video_names
from storage.tables import Part

_COLUMNS = {
    "track": pa.int32(),
    "start_s": pa.float64(),
    "end_s": pa.float64(),
    "label": pa.string(),
    "score": pa.float64(),
}
_RECORDINGS_AT_ONCE = 256


def extract_for(
    model: Model, videos: str | Path, today: Settings, progress: Progress
) -> tuple[Plan, Outcome]:
    """Extract what the model reads, with the settings that it was trained with."""
    plan = make_plan(model.store, videos, model.settings(today), only=model.versions)
    check_inputs(plan, videos, f"The model {model.name}")
    if not plan.work and all(entry.status == "skipped" for entry in plan.settled):
        raise UsageError(f"There are no videos in {videos}.")
    return plan, run_plan(plan, progress, remember=False)


def predict(
    model: Model, entries: Sequence[Entry], inputs: InputOptions, progress: Progress
) -> pa.Table:
    """Rows for each extracted entry."""
    readable = recordings_in(model.sources)
    named = sorted(
        (entry for entry in entries if entry.present and entry.recording in readable),
        key=lambda entry: entry.path,
    )
    rows = dict(_predictions(model, named, inputs, progress))
    return pa.Table.from_pylist(
        [{"video": entry.path, **row} for entry in named for row in rows[str(entry.recording)]],
        pa.schema({"video": pa.string(), **_COLUMNS}),
    )


def store_predictions(model: Model, inputs: InputOptions, progress: Progress = unwatched) -> int:
    """Label each recording that the model can read and has not labelled. Returns their count."""
    schema = pa.schema({"recording": pa.string(), **_COLUMNS, "model": pa.string()})
    table = predictions_of(model.store, model.name)
    table.declare({"model": model.name}, schema)
    entries = model.store.catalogue.entries()
    due = (recordings_in(model.sources) & video_names(entries).keys()) - table.complete().keys()
    with model.store.leases.holding([table.version]) if due else nullcontext():
        due -= model.store.forgotten.read().recordings
        files = [entry for entry in entries if entry.recording in due]
        for recording, rows in _predictions(model, files, inputs, progress):
            marked = [row | {"recording": recording, "model": model.name} for row in rows]
            table.write(Part(recording, 0, last=True), pa.Table.from_pylist(marked, schema), {})
    return len(due)


def as_row(span: Span) -> Row:
    rounded = {"start_s": round(span.start_s, 3), "end_s": round(span.end_s, 3)}
    return span._asdict() | rounded | {"score": round(span.score, 4)}


def _predictions(
    model: Model, entries: Sequence[Entry], inputs: InputOptions, progress: Progress
) -> Iterator[tuple[str, list[Row]]]:
    """A recording with nobody in it gets one empty row."""
    wholes = {entry.recording: Sample.unlabelled(entry, inputs) for entry in entries}
    # Its labels may have named the camera.
    wholes |= {s.recording: s.whole() for s in model.samples if s.recording in wholes and s.camera}
    recordings = sorted(wholes.values(), key=lambda each: each.recording)
    for first in range(0, len(recordings), _RECORDINGS_AT_ONCE):
        batch = recordings[first : first + _RECORDINGS_AT_ONCE]
        for each, spans in zip(batch, model.kind.timelines(batch, model.fitted), strict=True):
            yield each.recording, list(map(as_row, spans)) or [{}]
        progress("Predicting", first + len(batch), len(recordings))
