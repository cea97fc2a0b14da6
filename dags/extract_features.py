"""Extracts whatever the store lacks, predicts, and starts `retrain` when there is news.

A bad recording fails alone: see its shard's title and log, or the last task's XCom `count`.
"""

import os

from airflow.sdk import DAG

from motionmill.cluster import tasks

with DAG(
    "extract_features",
    schedule=os.environ.get("MOTIONMILL_SCHEDULE") or "@hourly",
    allowed_run_types=["scheduled", "manual", "operator_triggered"],  # backfills have their own DAG
    doc_md=__doc__,
    **tasks.DAG_OPTIONS,
) as dag:
    tasks.extraction()
