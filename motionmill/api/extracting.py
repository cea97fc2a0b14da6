"""Into a store's tables, and out of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from features.checkpoints import OwnCheckpoint
from features.weights import stage, weights_folder
from motionmill.api import overridden
from motionmill.bars import progress_bars
from motionmill.results import Extraction
from pipeline.errors import UsageError, as_usage_errors
from pipeline.extraction.hardware import weights_of, weights_of_models
from pipeline.extraction.planner import make_plan
from pipeline.extraction.running import Outcome, run_plan
from pipeline.output import pyskl
from pipeline.output.export import check_destination, write_rows
from pipeline.output.reading import read_table
from pipeline.output.summary import summarise_run
from pipeline.sources import dataset_labels
from pipeline.sources.importing import check_inputs, import_settings
from pipeline.workspace import Location, Overrides, Workspace


@as_usage_errors()
def extract(
    videos: Location,
    *,
    only: str | Sequence[str] | None = None,
    profile: str | None = None,
    workers: int | None = None,
    dry_run: bool = False,
    retry_failed: bool = False,
    remember: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Extraction:
    """Compute whatever the store lacks of a file or folder. A bad file fails alone."""
    settings = overridden(settings, {"profile": profile, "run.workers": workers})
    workspace = Workspace(store, config, settings)
    tables = [name.strip() for name in only.split(",")] if isinstance(only, str) else only
    plan = make_plan(
        workspace.store, videos, workspace.settings, only=tables, retry_failed=retry_failed
    )
    check_inputs(plan, videos, "This store")
    if dry_run:
        planned = [{"video": w.entry.path, "tables": w.tables, "why": w.why} for w in plan.work]
        return Extraction(**summarise_run(plan, Outcome()), planned=planned)
    with progress_bars(progress) as bars:
        return Extraction(**summarise_run(plan, run_plan(plan, bars, remember=remember or None)))


@as_usage_errors()
def import_skeletons(
    path: Location,
    *,
    format: str | None = None,
    layout: str | None = None,
    fps: float | None = None,
    units: str | None = None,
    axes: str | Sequence[str] | None = None,
    size: str | None = None,
    write_labels: Location | None = None,
    remember: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Extraction:
    """Read skeleton files into `pose`, and compute what needs no video. A bad file fails alone."""
    given: dict[str, Any] = {"format": format, "layout": layout, "fps": fps, "units": units}
    given |= {"axes": axes, "size_px": size}
    workspace = Workspace(store, config, overridden(settings, given, "skeletons."))
    plan = make_plan(workspace.store, path, import_settings(workspace, path))
    check_inputs(plan, path, "This import")
    if write_labels:
        entries = [work.entry for work in plan.work] + plan.settled
        dataset_labels.write_labels(entries, plan.settings.skeletons.fps, write_labels)
    with progress_bars(progress) as bars:
        return Extraction(**summarise_run(plan, run_plan(plan, bars, remember=remember or None)))


@as_usage_errors()
def export(
    table: str,
    out: Location,
    *,
    labels: Location | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> int:
    """Write a table, with `video` added, to one .parquet or .csv file. Returns its row count.

    `pose` can also go, with `labels`, to a .pkl file for MMAction2 and PYSKL. Its rows are clips.
    """
    workspace = Workspace(store, config, settings)
    path = check_destination(out, [".parquet", ".csv", *[".pkl"] * (table == "pose")])
    if path.suffix.lower() == ".pkl":
        return pyskl.write_annotations(workspace, labels, path)
    if labels:
        raise UsageError("Labels go only into a .pkl file of `pose`.")
    return write_rows(read_table(workspace.store, workspace.table(table)), out)


@as_usage_errors()
def weights(
    to: Location | None = None,
    *,
    profile: str | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> list[Path]:
    """Fetch and check the weights that the settings need, into the cache or another folder."""
    chosen = Workspace(store, config, overridden(settings, {"profile": profile})).settings
    folder = Path(to).expanduser().absolute() if to else weights_folder()
    stage(wanted := weights_of(chosen.tables(), chosen) + weights_of_models(chosen), folder)
    return [
        folder / each.name for each in dict.fromkeys(wanted) if not isinstance(each, OwnCheckpoint)
    ]
