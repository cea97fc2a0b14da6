"""Runs the DAGs under `motionmill airflow`, as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import dags
import motionmill
from features.registry import EXTRACTORS, is_in_frame_pass
from tests import networks
from tests.cluster.servers import family, free_port
from tests.support import COMMAND, QUICK_TRAINING, AirflowClient, as_flags, cli, person_clip

pytestmark = pytest.mark.skipif(
    not Path(sys.executable).with_name("airflow").exists(), reason="needs the extra `airflow`"
)

PARSE = """
import json, runpy, sys
found = [runpy.run_path(file)["dag"] for file in sys.argv[1:]]
tasks = {f"{dag.dag_id}.{t.task_id}": [t.queue, t.pool, t.task_display_name]
         for dag in found for t in dag.tasks}
print(json.dumps([tasks, list(sys.modules)]))
"""


def test_tasks_name_their_tables_and_queues_and_parsing_loads_no_model_library(tmp_path):
    files = Path(dags.__path__[0]).glob("[a-z]*.py")
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", PARSE, *files], env=environment)
    tasks, modules = json.loads(printed.splitlines()[-1])
    assert not {"torch", "cv2", "openvino", "sklearn", "numba", "av"} & set(modules)
    assert {tuple(task[:2]) for task in tasks.values()} == {
        ("cpu", "motionmill_cpu"),
        ("gpu", "motionmill_gpu"),
    }
    for table in EXTRACTORS:
        task, queue = ("frame", "cpu") if is_in_frame_pass(table) else ("keyframe", "gpu")
        served_by, _, title = tasks[f"backfill_features.{task}_pass"]
        assert served_by == queue
        assert table in title.replace(",", "").split(), "name it in motionmill/cluster/tasks.py"


def test_one_command_extracts_retrains_and_backfills_and_leaves_no_process():
    rows = ["video,label,subject"]
    for actor in range(3):
        for activity in ("wave", "squat"):
            person_clip(Path(f"videos/{activity}{actor}.mp4"), activity, actor)
            rows.append(f"{activity}{actor}.mp4,{activity},{actor}")
    Path("labels.csv").write_text("\n".join(rows))
    command = [*COMMAND, "airflow", "videos", "--labels=labels.csv", f"--port={free_port()}"]
    settings = QUICK_TRAINING | networks.full_settings() | {"retrain.models": "bilstm,scenet3d"}
    command += ["--json", "--schedule=@once", *as_flags(settings)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            password = json.loads(Path("motionmill-airflow/passwords.json").read_text())["admin"]
            airflow = AirflowClient(url, password)
            assert airflow.finished("retrain", 1)["state"] == "success"
            status = motionmill.status()
            assert status.tables["geometry"]["recordings"] == 6
            assert {each["model"].split("-")[0] for each in status.models} == {"bilstm", "scenet3d"}
            assert motionmill.open_store().read("predictions")["video"].nunique() == 6
            assert 'alt="depth"' in Path("motionmill-store/report.html").read_text()

            for name in ("a", "b", "c {{ nothing.at.all }} $(false)"):
                Path(f"videos/{name}.mp4").write_bytes(name.encode() * 99)
            airflow.trigger("backfill_features", pattern="[ab].mp4", dry_run=True)
            dry = airflow.finished("backfill_features", 1)
            assert list(airflow.xcom(dry, "plan", "plan")["first"]) == ["a.mp4", "b.mp4"]
            assert {task["state"] for task in airflow.tasks(dry)} == {"skipped"}

            airflow.trigger("backfill_features")
            bad = airflow.finished("backfill_features", 2)
            [last] = airflow.tasks(bad, "count_and_announce")
            assert (bad["state"], last["state"], last["try_number"]) == ("failed", "failed", 1)
            assert len(airflow.runs("retrain")) == 1
            started = family(process.pid)
        finally:
            process.terminate()
    assert process.returncode == 0
    commands = [Path(f"/proc/{pid}/cmdline") for pid in started]
    assert not any(each.exists() and each.read_bytes() for each in commands)
    assert not any(password in log.read_text() for log in Path().rglob("*.log"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name the folder"),
        (["nowhere"], "no file or folder"),
        ([".", "--labels=missing.csv"], "Cannot read the labels"),
        ([".", "--home=.", "--port=0"], "has other files"),
        ([".", "--schedule=often", "--port=0"], "not a schedule"),
    ],
)
def test_slips_are_refused_before_airflow_starts(arguments, message):
    Path("own.txt").touch()
    result = cli("airflow", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True)
    assert not Path("motionmill-airflow").exists()
