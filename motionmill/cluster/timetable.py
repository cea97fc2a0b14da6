"""Airflow backfills only DAGs with a schedule. This one has days, but starts no run itself."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.base import DagRunInfo, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable


class DaysOnRequest(CronDataIntervalTimetable):
    def __init__(self, cron: str = "0 0 * * *", timezone: Any = "UTC") -> None:
        super().__init__(cron, timezone)
        self.description = "By hand, or a run for each day of a backfill"

    @property
    def summary(self) -> str:
        return "on request"

    def next_dagrun_info(self, *, restriction: TimeRestriction, **last: Any) -> DagRunInfo | None:
        # Only a backfill asks to catch up.
        if not restriction.catchup:
            return None
        return super().next_dagrun_info(restriction=restriction, **last)


class Plugin(AirflowPlugin):
    name = "motionmill"
    timetables = [DaysOnRequest]  # noqa: RUF012
