"""Whole jobs, made of the other commands."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from motionmill.api import overridden
from motionmill.api.extracting import extract
from motionmill.api.learning import discover, train
from motionmill.api.showing import report
from motionmill.bars import progress_bars
from motionmill.cluster import standalone
from motionmill.results import Run
from pipeline.errors import UsageError, as_usage_errors
from pipeline.labels import is_pattern
from pipeline.learning import preparing
from pipeline.sources.inputs import absolute, list_videos
from pipeline.workspace import Location, Overrides, Workspace


@as_usage_errors()
def run(
    videos: Location,
    labels: Location | None = None,
    *,
    folds: int | None = None,
    seed: int | None = None,
    profile: str | None = None,
    workers: int | None = None,
    dry_run: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Run:
    """Extract; given labels, train and evaluate; and write the report."""
    given = {"train.folds": folds, "train.seed": seed, "run.workers": workers, "profile": profile}
    settings = overridden(settings, given)
    shared: dict[str, Any] = {"store": store, "config": config, "settings": settings}
    workspace = Workspace(store, config, settings)
    counts = dict(preparing.check_split(labels, videos, workspace)) if labels else {}
    extraction = extract(videos, dry_run=dry_run, progress=progress, **shared)
    if dry_run:
        return Run(extraction, None, labels=counts)
    scores = train(labels, videos=videos, progress=progress, **shared) if labels else None
    written = report(model=scores.model if scores else None, **shared)
    return Run(extraction, scores, written, labels=counts)


@as_usage_errors()
def demo(
    folder: Location = "motionmill-demo",
    *,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Run:
    """Render synthetic clips into `folder` and run on them, then a room to discover."""
    from motionmill.synthetic import render_dataset, render_routines

    root = Path(folder).expanduser()
    store = store or root / "store"
    Workspace(store, config, settings).check_settings()
    _claim_for_demo(root)
    with progress_bars(progress) as bars:
        labels = render_dataset(
            root, progress=lambda *done: bars("Rendering synthetic clips", *done)
        )
        room_labels = render_routines(
            root / "room", range(1, 5), progress=lambda *done: bars("Rendering a room", *done)
        )
    shared: dict[str, Any] = {"config": config, "settings": settings, "progress": progress}
    clips = run(root / "videos", labels, store=store, **shared)
    room = discover(root / "room/videos", room_labels, store=root / "room/store", **shared)
    report(store=root / "room/store")
    return replace(clips, discovery=room)


@contextmanager
def airflow(
    videos: Location | None = None,
    labels: Location | None = None,
    *,
    port: int = 8080,
    home: Location = "motionmill-airflow",
    schedule: str | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Iterator[standalone.Airflow]:
    """Run the DAGs under a one-machine Airflow on loopback, for as long as the `with` block."""
    with as_usage_errors():
        workspace = Workspace(store, config := config or os.getenv("MOTIONMILL_CONFIG"), settings)
        job = {
            "VIDEOS": videos or os.getenv("MOTIONMILL_VIDEOS"),
            "LABELS": labels or os.getenv("MOTIONMILL_LABELS"),
            "CONFIG": config,
            "STORE": workspace.store.address,
        }
        if not job["VIDEOS"]:
            raise UsageError("Name the folder of videos to watch: motionmill airflow VIDEOS")
        list_videos(job["VIDEOS"], workspace.settings.inputs, workspace.store.address)
        if job["LABELS"]:
            preparing.check_names(job["LABELS"], job["VIDEOS"], workspace, may_lack=True)
        variables = {
            f"MOTIONMILL_{key}": str(value) if is_pattern(value) else absolute(value)
            for key, value in job.items()
            if value
        }
    variables["MOTIONMILL_SETTINGS"] = json.dumps(dict(settings or {}))
    if schedule:
        variables["MOTIONMILL_SCHEDULE"] = schedule
    with standalone.running(Path(absolute(home)), port, variables) as running:
        yield running


def _claim_for_demo(folder: Path) -> None:
    """The demo writes `videos` and `labels.csv`, which must never be somebody's own."""
    notice = folder / "SYNTHETIC.txt"
    if not notice.exists() and any(
        (folder / name).exists() for name in ("videos", "labels.csv", "room")
    ):
        raise UsageError(f"{folder} has videos or labels of its own. Give the demo a new folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        notice.write_text("These clips and labels are synthetic: `motionmill demo` drew them.\n")
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}.") from error
