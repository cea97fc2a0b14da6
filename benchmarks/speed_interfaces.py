"""The ways in which users call a feature. Each takes the API's name and keywords."""

import json
import os
import subprocess
import sys
from typing import Any

import motionmill
from motionmill.cluster import steps
from motionmill.cluster.choice import Choice

FLAGS = {"import_skeletons": "import", "subjects": "subject"}


def command(feature: str, *arguments: Any, **options: Any) -> None:
    words = [f"--set={key}={value}" for key, value in options.pop("settings", {}).items()]
    words += [f"--{FLAGS.get(k, k).replace('_', '-')}={v}" for k, v in options.items()]
    words += ["--dry-run"] * (feature in ("prune", "forget"))  # as the API does by default
    program = [sys.executable, "-m", "motionmill", FLAGS.get(feature, feature)]
    subprocess.run([*program, *arguments, *words], check=True, capture_output=True)


def api(feature: str, *arguments: Any, **options: Any) -> None:
    getattr(motionmill, feature)(*arguments, **options)


def dag(feature: str, videos: Any = "", **options: Any) -> None:
    """What the tasks do, one after another. `scheduling.py` times what Airflow adds."""
    job = {"videos": videos, **options, "settings": json.dumps(options.get("settings", {}))}
    os.environ.update({f"MOTIONMILL_{key.upper()}": str(value) for key, value in job.items()})
    IN_DAGS[feature]()


def _extract() -> None:
    account, shards = steps.plan(Choice())
    list(map(steps.extract, shards))
    list(map(steps.extract, steps.plan_keyframes(account["batch"])))
    steps.count(account["batch"])


def _train() -> None:
    steps.promote([steps.evaluate(steps.train(name))["model"] for name in steps.select()])


IN_DAGS = {"extract": _extract, "train": _train, "predict": steps.predict, "report": steps.report}
INTERFACES = {each.__name__: each for each in (command, api, dag)}
