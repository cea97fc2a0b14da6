"""The work of each task. Steps take and give small plain values, and know nothing of Airflow."""

import json
import logging
import os
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from features.weights import stage, weights_folder
from motionmill.cluster.choice import Choice
from motionmill.page import write_report
from motionmill.results import Evaluation
from pipeline.errors import UsageError, some
from pipeline.extraction import batch
from pipeline.extraction.hardware import weights_of
from pipeline.extraction.planner import make_plan
from pipeline.extraction.running import run_shard
from pipeline.extraction.shard import Shard, whole
from pipeline.learning import discovering, prediction, preparing, service, training
from pipeline.learning.model import Model
from pipeline.learning.samples import WaitingError
from pipeline.output.summary import failures_among
from pipeline.settings import Settings
from pipeline.sources.inputs import list_videos, source_of
from pipeline.workspace import Workspace

_LISTED = 100  # in an XCom, which goes into Airflow's database

log = logging.getLogger(__name__)


def plan(choice: Choice) -> tuple[dict[str, Any], list[str]]:
    """An account of the plan, with the saved `batch` unless this is a dry run; and its shards."""
    workspace = _workspace()
    store, videos = workspace.store, _variable("VIDEOS")
    made = make_plan(
        store, videos, workspace.settings, only=choice.tables, retry_failed=choice.only_failed
    )
    listed = [work.entry for work in made.work] + made.settled
    if choice.pattern != "*" and not any(choice.matches(entry.path) for entry in listed):
        raise UsageError(f"No path under {made.source} matches {choice.pattern!r}.")
    made.work = list(filter(choice.covers, made.work))
    given_up = failures_among(made.settled)
    _warn("Given up on", given_up)
    account = {
        "files": len(made.work),
        "tables": list(made.versions),
        "changes": made.changes,
        "given_up": len(given_up),
        "first": {work.entry.path: work.why for work in made.work[:_LISTED]},
    }
    if choice.dry_run:
        for work in made.work:
            log.info("Would extract %r (%s): %s", work.entry.path, ", ".join(work.tables), work.why)
        return account, []
    if made.work:
        stage(weights_of(made.versions, made.settings), weights_folder())
    made.commit(remember=True)  # the scheduled job's settings are the store's
    saved, *shards = store.plans.save(
        [each.to_json() for each in (whole(made), *batch.frame_shards(whole(made)))]
    )
    log.info("%d files to extract, in %d shards", len(made.work), len(shards))
    return account | {"batch": saved}, shards


def plan_keyframes(name: str) -> list[str]:
    saved = _load(name)
    return saved.store.plans.save([shard.to_json() for shard in batch.keyframe_shards(saved)])


def extract(name: str) -> dict[str, int]:
    shard = _load(name)
    outcome = run_shard(shard)
    _warn("Failed", failures := failures_among(outcome.others))
    return {"files": len(shard.entries), "done": len(outcome.computed), "failed": len(failures)}


def count(name: str) -> tuple[dict[str, Any], str | None]:
    """What became of the batch's files, and why the run should fail, if it should."""
    saved = _load(name)
    counted = batch.count(saved)
    _warn("Failed", counted.failures)
    fault = None
    if counted.missing:
        fault = f"The tables lack {some(counted.missing)}, and no shard said why."
    elif counted.has_many_failures(saved.settings.run):
        fault = f"{len(counted.failures)} of {len(saved.entries)} recordings failed."
    account = asdict(counted) | {
        "files": len(saved.entries),
        "failed": len(counted.failures),
        "failures": dict(islice(counted.failures.items(), _LISTED)),
        "missing": len(counted.missing),
    }
    return account, fault


def untrained() -> list[str]:
    """The models that today's features and labels give, unless the gate has just judged them."""
    if not (os.environ.get("MOTIONMILL_LABELS") or _discovers(_workspace())):
        return []
    try:
        names = prepare()
    except WaitingError as error:  # for the run that extracts them to announce
        log.warning("%s", error)
        return []
    return [] if service.were_judged(_workspace().store, names) else names


def prepare() -> list[str]:
    workspace, names = _workspace(), []
    store = workspace.store.require()
    if not os.environ.get("MOTIONMILL_LABELS") and (settings := _discovers(workspace)):
        return [discovering.prepare(store, settings, source_of(_variable("VIDEOS")), None).name]
    labels = _variable("LABELS")
    inputs, skeleton_format = workspace.settings.inputs, workspace.settings.skeletons.format
    listing = list_videos(_variable("VIDEOS"), inputs, store.address, skeleton_format)
    for settings in workspace.settings.candidates():
        model, matched = preparing.prepare(store, labels, settings, listing.source, listing)
        _warn("Left out", matched.left_out)
        names.append(model.name)
    return names


def select() -> list[str]:
    try:
        names = prepare()
    except WaitingError as error:
        log.warning("%s", error)
        return []
    for name in names:
        training.select(Model(_workspace().store, name))
    return names


def train(name: str) -> str:
    workspace = _workspace()
    training.train(Model(workspace.store, name), workspace.settings.run.checkpoint_s, _log_progress)
    return name


def evaluate(name: str) -> dict[str, Any]:
    model = Model(_workspace().store, name)
    training.evaluate(model)
    if model.is_unlabelled:
        return {"model": name}
    scores = asdict(Evaluation.of(model))
    return {key: scores[key] for key in ("model", "val_accuracy", "accuracy", "macro_f1")}


def promote(names: list[str]) -> dict[str, Any]:
    workspace = _workspace()
    record = service.pass_gate(workspace.store, names, workspace.settings.retrain.tolerance)
    log.info("In service: %s (%s)", record["model"], record["reason"])
    return {key: record[key] for key in ("model", "reason")}


def predict() -> dict[str, Any] | None:
    """None while no model is in service."""
    workspace = _workspace()
    if (model := Model.in_service(workspace.store)) is None:
        return None
    if not model.versions.items() <= workspace.versions.items():
        # The store's settings have moved on, so the model's own tables are kept up here.
        settings = model.settings(workspace.settings)
        made = make_plan(workspace.store, _variable("VIDEOS"), settings, only=model.versions)
        extracted = [
            entry
            for entry in whole(made).entries
            if entry.status == "done"
            and (entry.retry or not entry.has_failed_at(model.versions.values()))
        ]
        outcome = run_shard(replace(whole(made), entries=extracted))
        _warn("Failed", failures_among(outcome.others))
    count = prediction.store_predictions(model, workspace.settings.inputs)
    return {"model": model.name, "recordings": count}


def report() -> str:
    return write_report(_workspace(), None, None, show_faces=False)


def _discovers(workspace: Workspace) -> Settings | None:
    """The one candidate that needs no labels, if it is asked for."""
    return next(
        (s for s in workspace.settings.candidates() if s.train.model == discovering.KIND), None
    )


def _load(name: str) -> Shard:
    store = _workspace().store
    return Shard.from_json(store, store.plans.load(name))


def _workspace() -> Workspace:
    overrides = json.loads(os.environ.get("MOTIONMILL_SETTINGS") or "{}")
    return Workspace(_variable("STORE"), os.environ.get("MOTIONMILL_CONFIG"), overrides)


def _variable(name: str) -> str:
    if not (value := os.environ.get(f"MOTIONMILL_{name}")):
        raise UsageError(f"Set MOTIONMILL_{name} in the environment of Airflow's workers.")
    return value


def _log_progress(stage: str, done: float, total: float) -> None:
    log.info("%s: %g of %g", stage, done, total)


def _warn(what: str, reasons: dict[str, Any]) -> None:
    for video, reason in reasons.items():
        log.warning("%s %r: %s", what, video, reason)
