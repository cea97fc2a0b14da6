"""Making models, scoring them and using them."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motionmill.api import overridden
from motionmill.api.extracting import extract
from motionmill.bars import progress_bars
from motionmill.results import Compared, Comparison, Discovery, Evaluation, Service
from pipeline.errors import UsageError, as_usage_errors
from pipeline.extraction.planner import is_experiment
from pipeline.kinds import KINDS
from pipeline.learning import comparison, discovering, prediction, preparing, service, training
from pipeline.learning.model import Model, recordings_in
from pipeline.output.export import check_destination, write_rows
from pipeline.output.reading import to_frame
from pipeline.output.subtitles import write_subtitles
from pipeline.output.summary import summarise_run
from pipeline.sources.inputs import source_of
from pipeline.workspace import Location, Overrides, Workspace

if TYPE_CHECKING:
    import pandas as pd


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
    given = {"model": model, "folds": folds, "seed": seed, "protocol": protocol, "test": test}
    workspace = Workspace(store, config, overridden(settings, given, "train."))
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
    split = {"folds": folds, "protocol": protocol, "test": test}
    workspace = Workspace(store, config, overridden(settings, split, "train."))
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
    settings = overridden(settings, {"train.model": discovering.KIND})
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
