"""Trains each configured model on today's features and labels, and promotes one if it passes.

Starts when an extraction finds new features or changed labels, or by hand.
"""

from airflow.sdk import DAG, AssetTriggeredTimetable

from motionmill.cluster import tasks

with DAG(
    "retrain",
    schedule=AssetTriggeredTimetable(tasks.FEATURES, batch_asset_events=True),
    doc_md=__doc__,
    **tasks.DAG_OPTIONS,
) as dag:
    trained = tasks.train.expand(model=tasks.select())
    tasks.promote(tasks.evaluate.expand(model=trained)) >> tasks.predict()
