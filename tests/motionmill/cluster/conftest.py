import json
from pathlib import Path

import pytest

from motionmill.cluster import steps
from motionmill.cluster.choice import Choice
from tests.support import QUICK_TRAINING


class Job:
    """Runs the steps in the DAGs' order, without Airflow."""

    def __init__(self, monkeypatch):
        self._set = monkeypatch.setenv
        self._set("MOTIONMILL_VIDEOS", str(Path("videos").absolute()))
        self._set("MOTIONMILL_STORE", str(Path("motionmill-store").absolute()))
        self.configure({})

    def configure(self, settings):
        self._set("MOTIONMILL_SETTINGS", json.dumps(QUICK_TRAINING | settings))

    def label(self, rows):
        Path("labels.csv").write_text("\n".join(["video,label,subject", *map(",".join, rows)]))
        self._set("MOTIONMILL_LABELS", str(Path("labels.csv").absolute()))

    def extract(self, interval=None, **form):
        account, shards = steps.plan(Choice.from_form(form, interval))
        for shard in shards:
            steps.extract(shard)
        for shard in steps.plan_keyframes(account["batch"]):
            steps.extract(shard)
        count, self.fault = steps.count(account["batch"])
        return count | {"paths": sorted(account["first"])}

    def retrain(self):
        return steps.promote([steps.evaluate(steps.train(n))["model"] for n in steps.select()])


@pytest.fixture
def job(monkeypatch):
    return Job(monkeypatch)
