"""Runs the DAGs with `dag.test()` on SQLite, in a process with an Airflow home of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import dags
import motionmill
from tests.support import QUICK_TRAINING, person_clip

pytestmark = pytest.mark.skipif(
    not Path(sys.executable).with_name("airflow").exists(), reason="needs the extra `airflow`"
)

DRIVER = """
import json, sys
from airflow.dag_processing.dagbag import DagBag
from airflow.models.asset import AssetEvent
from airflow.utils.session import create_session

bag = DagBag()
report = {"errors": bag.import_errors, "loaded": list(sys.modules), "runs": []}
report["retrain_on"] = [asset.name for asset in bag.dags["retrain"].schedule]
for name in sys.argv[1:]:
    run = bag.dags[name].test()
    with create_session() as session:
        events = [event.asset.name for event in session.query(AssetEvent)]
    tasks = sorted(f"{each.task_id}:{each.state}" for each in run.get_task_instances())
    report["runs"].append({"state": run.state, "tasks": tasks, "events": events})
json.dump(report, open("report.json", "w"))
"""


def test_extraction_maps_over_shards_and_announces_retraining_only_when_there_is_news(tmp_path):
    rows = ["video,label,subject", "junk.mp4,wave,0"]
    for actor in range(3):
        for activity in ("wave", "squat"):
            person_clip(Path(f"videos/{activity}{actor}.mp4"), activity, actor)
            rows.append(f"{activity}{actor}.mp4,{activity},{actor}")
    Path("videos/junk.mp4").write_bytes(b"junk" * 99)
    Path("labels.csv").write_text("\n".join(rows))
    settings = QUICK_TRAINING | {"run.shard_recordings": 4}
    Path("config.toml").write_text("\n".join(f"{key} = {value}" for key, value in settings.items()))
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": dags.__path__[0],
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "MOTIONMILL_VIDEOS": str(tmp_path / "videos"),
        "MOTIONMILL_STORE": str(tmp_path / "store"),
        "MOTIONMILL_LABELS": str(tmp_path / "labels.csv"),
        "MOTIONMILL_CONFIG": str(tmp_path / "config.toml"),
    }
    for arguments in (
        ["-m", "airflow", "db", "migrate"],
        ["-c", DRIVER, "extract_features", "retrain", "extract_features"],
    ):
        subprocess.run([sys.executable, *arguments], env=environment, check=True)

    report = json.loads(Path("report.json").read_text())
    assert report["errors"] == {}
    assert not {"torch", "cv2", "openvino", "sklearn"} & set(report["loaded"])
    first, retrain, second = report["runs"]
    assert [run["state"] for run in report["runs"]] == ["success"] * 3
    assert first["tasks"] == [
        "announce:success",
        "extract:success",
        "extract:success",
        "plan:success",
    ]
    assert first["events"] == report["retrain_on"] == ["motionmill-features"]
    assert retrain["tasks"] == ["evaluate:success", "select:success", "train:success"]
    assert second["tasks"] == ["announce:skipped", "extract:skipped", "plan:success"]
    assert second["events"] == first["events"]

    status = motionmill.status("store")
    assert status.files == {"done": 6, "failed": 1}
    assert [model["current"] for model in status.models] == [True]
