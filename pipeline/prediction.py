"""Labels recordings with a trained model: a clip whole, a long recording window by window."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.planner import Plan, make_plan
from pipeline.progress import Progress
from pipeline.sequences import FEATURE_TABLE, Track, read_tracks
from pipeline.settings import Settings, load_settings
from pipeline.shard import Outcome, run_plan
from pipeline.training import Model
from pipeline.versions import versions
from storage.catalogue import Entry

SCHEMA = pa.schema(
    {
        "video": pa.string(),
        "track": pa.int32(),
        "start_s": pa.float64(),
        "end_s": pa.float64(),
        "label": pa.string(),
        "score": pa.float64(),
    }
)
_WINDOWS_AT_ONCE = 1024


def extract_for(
    model: Model, videos: str | Path, today: Settings, progress: Progress
) -> tuple[Plan, Outcome]:
    """Extract what the model reads, with the settings that it was trained with."""
    trained = {
        key: value for key, value in model.description["extraction"].items() if key != "inputs"
    }
    settings = load_settings(today.model_dump(), overrides=trained)
    if versions(settings)[FEATURE_TABLE] != model.table.version:
        raise UsageError(
            f"This motionmill computes other features than {model.folder.name} was trained on. "
            f"Train again, or use motionmill {model.description['motionmill']}."
        )
    plan = make_plan(model.store, videos, settings, only=[FEATURE_TABLE])
    if not plan.work and all(entry.status == "skipped" for entry in plan.settled):
        raise UsageError(f"There are no videos in {videos}.")
    return plan, run_plan(plan, progress, remember=False)


def predict(model: Model, entries: Sequence[Entry], progress: Progress) -> pa.Table:
    """Rows for each extracted entry. One with nobody in it gets a row of nulls."""
    classifier = model.classifier()
    parts = model.table.complete()
    rows: list[dict[str, Any]] = []
    extracted = sorted(
        (entry.path, parts[entry.recording])
        for entry in entries
        if entry.present and entry.recording in parts
    )
    for done, (video, own_parts) in enumerate(extracted, 1):
        tracks = read_tracks(model.table, own_parts, model.columns)
        # A glimpse says nothing about an activity, unless it is all that there is.
        longest_s = max((np.ptp(track.times_s) for track in tracks.values()), default=0)
        enough_s = min(longest_s, classifier.typical_s / 4)
        rows += [
            {"video": video, "track": number, **interval}
            for number, track in tracks.items()
            if np.ptp(track.times_s) >= enough_s
            for interval in _intervals(track, classifier)
        ] or [{"video": video}]
        progress("Predicting", done, len(extracted))
    return pa.Table.from_pylist(rows, SCHEMA)


def _intervals(track: Track, classifier: Any) -> Iterator[dict[str, Any]]:
    times_s = track.times_s
    start_s = times_s[0]
    end_s = times_s[-1] + (np.median(np.diff(times_s)) if len(times_s) > 1 else 0)
    window_s = max(classifier.typical_s, 0.5)
    if np.ptp(times_s) <= np.clip(classifier.longest_s, 1.5 * window_s, 3 * window_s):
        windows, edges_s = [track], [start_s, end_s]
    else:
        # Windows overlap by half, and each speaks for the time nearest to its middle.
        count = int(np.ceil(2 * (end_s - start_s) / window_s)) - 1
        starts_s = np.linspace(start_s, end_s - window_s, count)
        starts_s = np.array([s for s in starts_s if len(track.between(s, s + window_s).times_s)])
        windows = [track.between(s, s + window_s) for s in starts_s]
        edges_s = [start_s, *(starts_s[:-1] + starts_s[1:] + window_s) / 2, end_s]

    labels, scores = [], []
    for first in range(0, len(windows), _WINDOWS_AT_ONCE):
        batch = windows[first : first + _WINDOWS_AT_ONCE]
        steps = classifier.options.stored_steps
        answers, chances = classifier.predict(np.stack([each.resampled(steps) for each in batch]))
        labels += answers
        scores += chances
    for label, group in groupby(range(len(labels)), labels.__getitem__):
        run = list(group)
        yield {
            "start_s": round(edges_s[run[0]], 3),
            "end_s": round(edges_s[run[-1] + 1], 3),
            "label": label,
            "score": round(float(np.mean(scores[run[0] : run[-1] + 1])), 4),
        }
