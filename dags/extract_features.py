"""Computes `motion`, `keyframes`, `pose` and `pose_features` for whatever the store lacks."""

from datetime import timedelta

from airflow.sdk import Asset, dag, task
from airflow.sdk.exceptions import AirflowSkipException


@dag(
    schedule="@hourly",
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(seconds=30)},
    doc_md=__doc__,
    tags=["motionmill"],
)
def extract_features() -> None:
    @task
    def plan() -> list[str]:
        """Compare the videos with the store, and deal what is left into shards."""
        from motionmill import tasks

        return tasks.plan_shards()

    @task
    def extract(shard: str) -> dict[str, int]:
        """Decode each recording once, for all tables. A bad one fails alone."""
        from motionmill import tasks

        return tasks.extract_shard(shard)

    # Runs after an empty map too: the labels may have changed.
    @task(trigger_rule="none_failed", outlets=[Asset("motionmill-features")])
    def announce() -> None:
        """Start `retrain`, unless the current model has seen these features and labels."""
        from motionmill import tasks

        if not tasks.needs_training():
            raise AirflowSkipException("Nothing new to train on.")

    extract.expand(shard=plan()) >> announce()


extract_features()
