"""Selects features, trains and evaluates, when `extract_features` has news or by hand."""

from datetime import timedelta
from typing import Any

from airflow.sdk import Asset, dag, task


@dag(
    schedule=[Asset("motionmill-features")],
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(seconds=30)},
    doc_md=__doc__,
    tags=["motionmill"],
)
def retrain() -> None:
    @task
    def select() -> str:
        """Fix the samples and their split, then run Lasso + RFE on the training part."""
        from motionmill import tasks

        return tasks.select_features()

    @task
    def train(model: Any) -> str:
        """Train the Bi-LSTM, on CUDA if the worker has it."""
        from motionmill import tasks

        return tasks.train_model(model)

    @task
    def evaluate(model: Any) -> dict[str, Any]:
        """Score the model, and make it the store's current one."""
        from motionmill import tasks

        return tasks.evaluate_model(model)

    evaluate(train(select()))


retrain()
