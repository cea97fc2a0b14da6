"""The commands as functions.

All take `store` (default: $MOTIONMILL_STORE, or ./motionmill-store), `config` (a TOML file) and
`settings` (such as `{"keyframes.count": 4}`). What the caller must fix raises `UsageError`.
"""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from features.checkpoints import OwnCheckpoint
from features.weights import stage, weights_folder
from motionmill.cluster import standalone
from motionmill.results import (
    Compared,
    Comparison,
    Discovery,
    Evaluation,
    Extraction,
    Removal,
    Run,
    Service,
)
from motionmill.terminal import progress_bars
from pipeline import (
    comparison,
    dataset_labels,
    discovering,
    forgetting,
    prediction,
    preparing,
    pruning,
    pyskl,
    service,
    training,
)
from pipeline.errors import UsageError, as_usage_errors
from pipeline.export import check_destination, write_rows
from pipeline.hardware import weights_of, weights_of_models
from pipeline.importing import check_inputs, import_settings
from pipeline.inputs import absolute, list_videos, source_of
from pipeline.kinds import KINDS
from pipeline.labels import is_pattern
from pipeline.model import Model, recordings_in, sources_of
from pipeline.planner import is_experiment, make_plan
from pipeline.reading import read_table, to_frame
from pipeline.shard import Outcome, run_plan
from pipeline.subtitles import write_subtitles
from pipeline.summary import summarise_run
from pipeline.workspace import Location, Overrides, Workspace

if TYPE_CHECKING:
    import pandas as pd

Consent = bool | Callable[[Removal], bool]  # a function is shown what would go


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
    settings = _with(settings, {"profile": profile, "run.workers": workers})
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
    settings = _with(settings, {f"skeletons.{key}": value for key, value in given.items()})
    workspace = Workspace(store, config, settings)
    plan = make_plan(workspace.store, path, import_settings(workspace, path))
    check_inputs(plan, path, "This import")
    if write_labels:
        entries = [work.entry for work in plan.work] + plan.settled
        dataset_labels.write_labels(entries, plan.settings.skeletons.fps, write_labels)
    with progress_bars(progress) as bars:
        return Extraction(**summarise_run(plan, run_plan(plan, bars, remember=remember or None)))


@as_usage_errors()
def train(
    labels: Location,
    *,
    model: str | None = None,
    folds: int | None = None,
    seed: int | None = None,
    protocol: str | None = None,
    test: str | Sequence[str] | None = None,
    videos: Location | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Evaluation:
    """Select features, train and score. `videos` says which extracted folder the labels mean."""
    settings = _with(settings, {"train.model": model, "train.folds": folds, "train.seed": seed})
    settings = _with(settings, {"train.protocol": protocol, "train.test": test})
    workspace = Workspace(store, config, settings)
    source = source_of(videos) if videos else None
    made, matched = preparing.prepare(workspace.store.require(), labels, workspace.settings, source)
    with progress_bars(progress) as bars:
        training.finish(made, workspace.settings.run.checkpoint_s, bars)
    if not (
        is_experiment(workspace.store, workspace.settings) and workspace.store.models.current_name()
    ):
        service.offer(made)
    return Evaluation.of(made, matched)


@as_usage_errors()
def compare(
    labels: Location,
    *,
    models: str | Sequence[str] = (),
    ablations: bool = False,
    seeds: int | None = None,
    folds: int | None = None,
    protocol: str | None = None,
    test: str | Sequence[str] | None = None,
    videos: Location | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Comparison:
    """Score kinds of model, and their ablations, on the same splits. None goes into service.

    `seeds` is 3 by default, or 1 under cross-validation.
    """
    split = {"train.folds": folds, "train.protocol": protocol, "train.test": test}
    workspace = Workspace(store, config, _with(settings, split))
    today = workspace.settings
    kinds = models.replace(",", " ").split() if isinstance(models, str) else models
    data = workspace.store.require(), labels, source_of(videos) if videos else None
    compared = comparison.variants(*data, today, kinds, ablations=ablations)
    if seeds is None:
        seeds = 1 if today.train.folds or today.train.protocol == "loso" else 3
    with progress_bars(progress) as bars:
        found = comparison.compare(*data, compared, seeds, bars)
    return Comparison(found["over"], [Compared(**row) for row in found["rows"]], found["left_out"])


@as_usage_errors()
def discover(
    videos: Location | None = None,
    labels: Location | None = None,
    *,
    names: Mapping[str, str] | None = None,
    model: str | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Discovery:
    """Find each camera's zones, and the activities in them. `labels` only name what is found.

    Given `names` or `model` and no videos, it names or shows what was found before.
    """
    settings = _with(settings, {"train.model": discovering.KIND})
    workspace, extraction = Workspace(store, config, settings), None
    today = workspace.settings
    if model and (videos or labels):
        raise UsageError("--model is for showing or naming. Leave it out to discover anew.")
    if videos:
        if labels:
            preparing.check_names(labels, videos, workspace)
        shared: dict[str, Any] = {"store": store, "config": config, "settings": settings}
        pictures = filter(today.can_compute, ["keyframes"])  # for the report to draw zones on
        needed = [*KINDS[discovering.KIND].needs(today.train), *pictures]
        extraction = extract(videos, only=needed, progress=progress, **shared)
    if videos or labels or not (names or model):
        source = source_of(videos) if videos else None
        made = discovering.prepare(workspace.store.require(), today, source, labels)
        with progress_bars(progress) as bars:
            training.finish(made, today.run.checkpoint_s, bars)
        discovering.offer(made)
    else:
        made = discovering.latest(workspace.store, model)
    if names:
        made = discovering.renamed(made, names)
    return Discovery(**discovering.describe(made), extraction=extraction)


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
    settings = _with(settings, {"train.folds": folds, "train.seed": seed, "run.workers": workers})
    settings = _with(settings, {"profile": profile})
    shared: dict[str, Any] = {"store": store, "config": config, "settings": settings}
    if labels:
        preparing.check_names(labels, videos, Workspace(store, config, settings))
    extraction = extract(videos, dry_run=dry_run, progress=progress, **shared)
    if dry_run:
        return Run(extraction, None)
    scores = train(labels, videos=videos, progress=progress, **shared) if labels else None
    return Run(extraction, scores, report(model=scores.model if scores else None, **shared))


@as_usage_errors()
def evaluate(
    labels: Location | None = None,
    *,
    model: str | None = None,
    videos: Location | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> Evaluation:
    """A model's own scores or, given labels, its scores on those that are new to it."""
    workspace = Workspace(store, config, settings)
    today, made = workspace.settings, Model.find(workspace.store, model)
    if labels is None:
        if videos:
            raise UsageError("Evaluating on other videos needs their labels.")
        return Evaluation.of(made)
    if videos:
        preparing.check_names(labels, videos, workspace)
        with progress_bars(progress) as bars:
            prediction.extract_for(made, videos, today, bars)
    source = source_of(videos) if videos else None
    matched = preparing.labelled(
        workspace.store, recordings_in(made.sources), labels, today, source
    )
    return Evaluation.of(made, matched, training.score_unseen(made, matched))


@as_usage_errors()
def predict(
    videos: Location,
    *,
    out: Location | None = None,
    model: str | None = None,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """Label videos. Those that fail give a warning, and are listed in `attrs["failures"]`."""
    if out:
        check_destination(out, [".parquet", ".csv", ".vtt"])
    workspace = Workspace(store, config, settings)
    made = Model.find(workspace.store, model)
    with progress_bars(progress) as bars:
        plan, outcome = prediction.extract_for(made, videos, workspace.settings, bars)
        entries = plan.settled + outcome.computed + outcome.others
        rows = prediction.predict(made, entries, workspace.settings.inputs, bars)
    if out and Path(out).suffix.lower() == ".vtt":
        write_subtitles(rows.to_pylist(), Path(out).expanduser())
    elif out:
        write_rows(rows.to_reader(), out)
    frame = to_frame(rows)
    frame.attrs = {"model": made.name, "failures": summarise_run(plan, outcome)["failures"]}
    for video, reason in frame.attrs["failures"].items():
        warnings.warn(f"No prediction for {video}: {reason}", stacklevel=3)
    return frame


@as_usage_errors()
def promote(
    model: str,
    *,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Service:
    """Put a model into service, whatever the gate said of it."""
    workspace = Workspace(store, config, settings)
    made = Model.find(workspace.store, model)
    made.settings(workspace.settings)  # refuses one for which new recordings cannot be extracted
    return Service(**service.promote(made))


@as_usage_errors()
def rollback(
    store: Location | None = None,
    *,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Service:
    """Put back the model that was in service before this one."""
    workspace = Workspace(store, config, settings)
    workspace.check_settings()
    return Service(**service.roll_back(workspace.store))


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
def report(
    out: Location | None = None,
    *,
    model: str | None = None,
    show_faces: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> str:
    """Write the HTML report, by default as the store's `report.html`. Returns where it is."""
    from motionmill.page import write_report

    path = check_destination(out, [".html"]) if out else None
    return write_report(Workspace(store, config, settings), model, path, show_faces=show_faces)


@as_usage_errors()
def overlay(
    video: Location,
    out: Location,
    *,
    model: str | None = None,
    show_faces: bool = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
    progress: bool = True,
) -> str:
    """Write a recording as .mp4, with skeletons, tracks and the labels of the model in service."""
    from motionmill.page.overlay import write_overlay

    path, workspace = check_destination(out, [".mp4"]), Workspace(store, config, settings)
    if path.exists():
        raise UsageError(f"{out} exists, and might be footage. Name a new file.")
    made = Model.find(workspace.store, model) if model else Model.in_service(workspace.store)
    used = made.settings(workspace.settings) if made else workspace.settings
    plan = make_plan(workspace.store, video, used, only=made.versions if made else ["pose"])
    if used.skeletons.format or len(plan.work) + len(plan.settled) != 1:
        raise UsageError("An overlay is of one video, in a store of videos.")
    with progress_bars(progress) as bars:
        outcome = run_plan(plan, bars, remember=False if made else None)
        [entry] = plan.settled + outcome.computed + outcome.others
        if entry.status != "done":
            raise UsageError(f"{entry.path}: {entry.reason}")
        rows = prediction.predict(made, [entry], used.inputs, bars).to_pylist() if made else []
        pose = sources_of(workspace.store, plan.versions)["pose"]
        write_overlay(entry, pose, used.decode, rows, path, bars, show_faces=show_faces)
    return str(path)


@as_usage_errors()
def prune(
    store: Location | None = None,
    *,
    models: str | Sequence[str] = (),
    yes: Consent = False,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Removal:
    """Remove stale versions, leftovers and the `models` named. Without `yes`, only list them."""
    workspace = Workspace(store, config, settings)
    workspace.check_settings()
    doomed = pruning.stale(workspace.store, _several(models))
    if not _agrees(yes, listed := Removal(False, **doomed.account(), videos=[], models=[])):
        return listed
    # Again, since a job may have started while the question was open.
    doomed = pruning.stale(workspace.store, _several(models)).only(doomed.names())
    doomed.remove(workspace.store)
    return replace(listed, done=True, **doomed.account())


@as_usage_errors()
def forget(
    videos: str | Sequence[str] = (),
    *,
    subjects: str | Sequence[str] = (),
    labels: Location | None = None,
    yes: Consent = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Removal:
    """Erase recordings from the store for good. Without `yes`, only list what would go."""
    workspace = Workspace(store, config, settings)
    asked = forgetting.request(
        workspace.store, workspace.settings, _several(videos), _several(subjects), labels
    )
    listed = Removal(
        False,
        **asked.doomed().account(),
        videos=sorted({entry.path for entry in asked.files}),
        models=[model.name for model in asked.models_that_saw_it()],
    )
    return (
        replace(listed, done=True, **asked.carry_out().account())
        if _agrees(yes, listed)
        else listed
    )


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
    chosen = Workspace(store, config, _with(settings, {"profile": profile})).settings
    folder = Path(to).expanduser().absolute() if to else weights_folder()
    stage(wanted := weights_of(chosen.tables(), chosen) + weights_of_models(chosen), folder)
    return [
        folder / each.name for each in dict.fromkeys(wanted) if not isinstance(each, OwnCheckpoint)
    ]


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


def _agrees(yes: Consent, listed: Removal) -> bool:
    return yes(listed) if callable(yes) else yes


def _several(names: Location | Sequence[str]) -> list[str]:
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names))


def _with(settings: Overrides | None, shortcuts: Overrides) -> dict[str, Any]:
    return {**(settings or {}), **{k: v for k, v in shortcuts.items() if v is not None}}
