"""The steps of the DAGs. They take and give plain values, and know nothing of Airflow.

MOTIONMILL_VIDEOS and MOTIONMILL_STORE must be set. MOTIONMILL_LABELS and MOTIONMILL_CONFIG may be.
"""

import logging
import os
from dataclasses import asdict
from math import ceil
from typing import Any

from motionmill.results import Evaluation
from pipeline import service, training
from pipeline.errors import UsageError
from pipeline.inputs import source_of
from pipeline.model import Model
from pipeline.planner import make_plan
from pipeline.shard import Shard, run_shard, split_plan
from pipeline.summary import failures_among
from pipeline.workspace import Workspace

_MAX_SHARDS = 1024  # Airflow's limit on mapped tasks

log = logging.getLogger(__name__)


def plan_shards() -> list[str]:
    workspace = _workspace()
    plan = make_plan(workspace.store, _variable("VIDEOS"), workspace.settings)
    plan.commit(remember=True)  # the scheduled job's settings are the store's
    _log_failures(failures_among(plan.settled))
    count = min(_MAX_SHARDS, ceil(len(plan.work) / workspace.settings.run.shard_recordings))
    log.info("%d files to extract in %d shards", len(plan.work), count)
    return workspace.store.plans.save([shard.to_json() for shard in split_plan(plan, count)])


def extract_shard(name: str) -> dict[str, int]:
    store = _workspace().store
    outcome = run_shard(Shard.from_json(store, store.plans.load(name)))
    _log_failures(failures := failures_among(outcome.others))
    return {"done": len(outcome.computed), "failed": len(failures)}


def needs_training() -> bool:
    """Whether there are labels, and the current model was made from others or other features."""
    return bool(os.environ.get("MOTIONMILL_LABELS")) and not service.were_judged(
        _workspace().store, [_prepared().name]
    )


def select_features() -> str:
    model = _prepared()
    training.select(model)
    return model.folder.name


def train_model(name: str) -> str:
    training.train(Model(_workspace().store, name), 20)
    return name


def evaluate_model(name: str) -> dict[str, Any]:
    model = Model(_workspace().store, name)
    training.evaluate(model)
    service.pass_gate(model.store, [name], _workspace().settings.retrain.tolerance)
    scores = asdict(Evaluation.of(model, {}))
    return {key: scores[key] for key in ("model", "tested_on", "accuracy", "macro_f1")}


def _prepared() -> Model:
    workspace = _workspace()
    source = source_of(_variable("VIDEOS"))
    model, left_out = training.prepare(
        workspace.store.require(), _variable("LABELS"), workspace.settings, source
    )
    for video, reason in left_out.items():
        log.warning("Left out %r: %s", video, reason)
    return model


def _workspace() -> Workspace:
    return Workspace(_variable("STORE"), os.environ.get("MOTIONMILL_CONFIG"))


def _variable(name: str) -> str:
    if not (value := os.environ.get(f"MOTIONMILL_{name}")):
        raise UsageError(f"Set MOTIONMILL_{name} in the environment of Airflow's workers.")
    return value


def _log_failures(failures: dict[str, str | None]) -> None:
    for video, reason in failures.items():
        log.warning("Failed %r: %s", video, reason)
