"""The DAGs' tasks. Each imports its step when it runs, so that parsing a DAG stays quick."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import ModuleType
from typing import Any

from airflow.sdk import Asset, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from motionmill.cluster import pool_of

# Written out, since importing the extractors would slow every parse. A test keeps them true.
FRAME_TABLES = ("motion", "pose", "keyframes", "pose_features", "pose_geometry", "trajectories")
KEYFRAME_TABLES = ("segmentation", "depth", "geometry", "scene", "appearance", "tdd")

FEATURES = Asset("motionmill-features")
DAG_OPTIONS: dict[str, Any] = {
    "start_date": datetime(1970, 1, 1, tzinfo=UTC),
    "catchup": False,
    "max_active_runs": 1,
    "max_active_tasks": 1024,  # the pools set the limit
    "default_args": {"retries": 2, "retry_delay": timedelta(seconds=10)},
    "tags": ["motionmill"],
}


def _on(queue: str, **options: Any) -> Callable[[Any], Any]:
    # Short tasks go before shards, so that a long backfill holds up no other run.
    usual: dict[str, Any] = {"queue": queue, "pool": pool_of(queue), "weight_rule": "absolute"}
    usual |= {"priority_weight": 2, "multiple_outputs": False}
    decorator: Callable[[Any], Any] = task(**usual | options)
    return decorator


def _pass(queue: str, name: str, tables: tuple[str, ...]) -> Any:
    return _on(
        queue,
        task_id=f"{name}_pass",
        task_display_name=f"{name} pass: {', '.join(tables) or 'no tables'}",
        doc_md=f"Computes what a shard's recordings lack of: {', '.join(tables) or 'no tables'}.",
        map_index_template="{{ title | default(ti.map_index) }}",
        priority_weight=1,
    )


# Also after an empty map, which counts as skipped; but not after a dry run, which is skipped.
_AFTER_PLAN = {"trigger_rule": "none_failed_min_one_success"}


@contextmanager
def _steps() -> Iterator[ModuleType]:
    """Bad labels or settings fail the task at once. Anything else may pass, and is retried."""
    from motionmill import UsageError
    from motionmill.cluster import steps

    try:
        yield steps
    except UsageError as error:
        raise AirflowFailException(str(error)) from None


@_on("cpu")
def plan(
    ti: Any,
    dag_run: Any,
    params: Any,
    data_interval_start: Any = None,
    data_interval_end: Any = None,
) -> list[str]:
    """Compare the videos with the store, and deal what is left into shards of equal work."""
    from motionmill.cluster.choice import Choice

    with _steps() as steps:
        interval = data_interval_start, data_interval_end
        choice = Choice.from_form(
            {**params, **(dag_run.conf or {})},
            interval if dag_run.run_type == "backfill" else None,
        )
        account, shards = steps.plan(choice)
    ti.xcom_push("plan", account)
    if choice.dry_run:
        raise AirflowSkipException(f"A dry run: {account['files']} files would be extracted.")
    return list(shards)


def _extract(shard: str) -> dict[str, int]:
    with _steps() as steps:
        counts: dict[str, int] = steps.extract(shard)
    context: Any = get_current_context()
    context["title"] = (
        f"{context['ti'].map_index}: {counts['files']} files, {counts['failed']} failed"
    )
    return counts


frame_pass = _pass("cpu", "frame", FRAME_TABLES)(_extract)
keyframe_pass = _pass("gpu", "keyframe", KEYFRAME_TABLES)(_extract)


@_on("cpu", **_AFTER_PLAN)
def plan_keyframes(planned: dict[str, Any]) -> list[str]:
    """Deal out the recordings that came through the frame pass."""
    with _steps() as steps:
        return list(steps.plan_keyframes(planned["batch"]))


@_on("cpu", outlets=[FEATURES], **_AFTER_PLAN)
def count_and_announce(planned: dict[str, Any], ti: Any) -> None:
    """Count outputs against inputs. Start `retrain` if features or labels are new; else skip."""
    with _steps() as steps:
        account, fault = steps.count(planned["batch"])
        ti.xcom_push("count", account)
        if fault:
            raise AirflowFailException(fault)
        if not steps.untrained():
            raise AirflowSkipException("Nothing new to train on.")


@_on("cpu", task_display_name="predict and report", **_AFTER_PLAN)
def predict() -> dict[str, Any]:
    """Store what the model in service says of recordings that lack it, and write the report."""
    with _steps() as steps:
        return {**(steps.predict() or {}), "report": steps.report()}


@_on("cpu", task_display_name="select: Lasso + RFE")
def select() -> list[str]:
    """Fix each model's samples and their split, and select features on the training part."""
    with _steps() as steps:
        return list(steps.select())


@_on("gpu", map_index_template="{{ task.op_kwargs.model }}")
def train(model: str) -> str:
    """Train one model, on CUDA if the worker has it. A retry goes on from the checkpoint."""
    with _steps() as steps:
        return str(steps.train(model))


@_on("gpu", map_index_template="{{ task.op_kwargs.model }}")
def evaluate(model: str) -> dict[str, Any]:
    """Score one model on the validation and test subjects."""
    with _steps() as steps:
        return dict(steps.evaluate(model))


@_on("gpu")
def promote(scores: list[dict[str, Any]]) -> dict[str, Any]:
    """The gate: the best candidate that does as well as the model in service replaces it."""
    with _steps() as steps:
        return dict(steps.promote([each["model"] for each in scores]))


def extraction() -> None:
    """The graph that scheduled runs and backfills share."""
    shards = plan()
    later = plan_keyframes(shards["plan"])
    frame_pass.expand(shard=shards) >> later
    last = [count_and_announce(shards["plan"]), predict()]
    keyframe_pass.expand(shard=later) >> last
    later >> last
