"""Extracts a chosen part of the recordings or tables. What is stored already is not redone.

Under `airflow backfill create`, each run covers the recordings modified on its day, in UTC.
"""

from airflow.sdk import DAG, Param

from motionmill.cluster import tasks
from motionmill.cluster.timetable import DaysOnRequest

FORM = {
    "pattern": Param(
        None,
        type=["null", "string"],
        title="Paths",
        description="A folder under the videos folder, or a pattern such as ward3/*.mp4",
    ),
    "modified_from": Param(
        None,
        type=["null", "string"],
        format="date",
        title="Modified from",
        description="This day is included. Days are in UTC",
    ),
    "modified_before": Param(
        None,
        type=["null", "string"],
        format="date",
        title="Modified before",
        description="This day is left out",
    ),
    "tables": Param(
        None,
        type=["null", "array"],
        examples=[*tasks.FRAME_TABLES, *tasks.KEYFRAME_TABLES],
        title="Tables",
        description="These and what they need. Empty for the usual ones",
    ),
    "only_failed": Param(
        False,
        type="boolean",
        title="Retry only what failed",
        description="Also recordings that were given up on",
    ),
    "dry_run": Param(
        False,
        type="boolean",
        title="Dry run",
        description="List the work in the log of the task plan, and write nothing",
    ),
}

with DAG(
    "backfill_features", schedule=DaysOnRequest(), params=FORM, doc_md=__doc__, **tasks.DAG_OPTIONS
) as dag:
    tasks.extraction()
