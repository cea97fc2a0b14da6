"""One story, in order, on PostgreSQL, Redis, S3 and Celery workers. The clips are synthetic."""

import subprocess
from datetime import UTC, datetime

import pandas as pd
import pytest

import motionmill
from storage.store import Store
from tests.cluster.compose import Cluster
from tests.cluster.servers import family, s3_client
from tests.support import QUICK_TRAINING, person_clip, wait_for

STORE = "s3://clinic/store"
SETTINGS = QUICK_TRAINING | {"run.shard_recordings": 6, "run.workers": 1, "decode.part_s": 2}


class Clinic:
    """Keeps a copy on disk of each recording that it uploads."""

    def __init__(self, s3, folder):
        self.s3, self.videos, self.labels = s3, folder / "videos", ["video,label,subject"]

    def record(self, actors, seconds=1.0, labelled=True):
        for actor in actors:
            for activity in ("wave", "squat"):
                name = f"{actor}/{activity}.mp4"
                clip = person_clip(self.videos / name, activity, actor, seconds)
                self.s3.pipe_file(f"clinic/videos/{name}", clip.read_bytes())
                self.labels += [f"{name},{activity},{actor}"] * labelled
        self.s3.pipe_file("clinic/labels.csv", "\n".join(self.labels).encode())

    def stored(self):
        files = self.s3.find("clinic/store/tables", detail=True)
        return {name: (info["ETag"], info["LastModified"]) for name, info in files.items()}


@pytest.fixture(scope="module")
def clinic(servers, s3_variables):
    clinic = Clinic(s3_client(s3_variables), servers.root)
    clinic.record(range(5))
    clinic.s3.pipe_file("clinic/videos/junk.mp4", b"junk" * 99)
    return clinic


@pytest.fixture(scope="module")
def cluster(servers, s3_variables, clinic):
    config = servers.root / "settings.toml"
    config.write_text("\n".join(f"{key} = {value!r}" for key, value in SETTINGS.items()))
    job = {
        "CLUSTER_VIDEOS": "s3://clinic/videos",
        "CLUSTER_STORE": STORE,
        "CLUSTER_LABELS": "s3://clinic/labels.csv",
        "CLUSTER_CONFIG": str(config),
        "CLUSTER_CPU_WORKERS": "2",
        # Has a tick behind it, and none while the tests run.
        "CLUSTER_SCHEDULE": f"0 {(datetime.now(UTC).hour - 2) % 24} * * *",
    }
    cluster = Cluster(servers, s3_variables | job)
    cluster.up()
    return cluster


def extraction(airflow):
    count = len(airflow.runs("extract_features"))
    airflow.trigger("extract_features")
    run = airflow.finished("extract_features", count + 1)
    assert run["state"] == "success"
    return run


def test_the_schedule_extracts_and_retraining_starts_by_itself_and_promotes_a_model(cluster):
    airflow = cluster.airflow
    run = airflow.finished("extract_features", 1)
    assert (run["state"], run["run_type"]) == ("success", "scheduled")
    count = airflow.xcom(run, "count_and_announce", "count")
    assert (count["files"], count["done"], list(count["failures"])) == (11, 10, ["junk.mp4"])
    titles = [task["rendered_map_index"] for task in airflow.tasks(run, "frame_pass")]
    assert sorted(title.split(", ")[1] for title in titles) == ["0 failed", "1 failed"]

    retrain = airflow.finished("retrain", 1)
    assert (retrain["state"], retrain["run_type"]) == ("success", "asset_triggered")
    assert [task["queue"] for task in airflow.tasks(retrain, "train")] == ["gpu"]
    service = motionmill.status(STORE).service
    assert (service["model"], service["by"]) == (airflow.xcom(retrain, "promote")["model"], "gate")
    assert motionmill.open_store(STORE).read("predictions")["video"].nunique() == 10


def test_only_new_recordings_are_extracted_and_unlabelled_ones_are_predicted(cluster, clinic):
    before = clinic.stored()
    clinic.record([5], labelled=False)
    run = extraction(cluster.airflow)
    assert cluster.airflow.xcom(run, "count_and_announce", "count")["files"] == 2
    assert before.items() < clinic.stored().items()
    predicted = motionmill.open_store(STORE).read("predictions", videos="5/squat.mp4")
    assert predicted["label"].tolist() == ["squat"]
    assert [task["state"] for task in cluster.airflow.tasks(run, "count_and_announce")] == [
        "skipped"
    ]
    assert len(cluster.airflow.runs("retrain")) == 1


def test_after_a_worker_dies_in_mid_shard_the_tables_equal_a_local_runs(cluster, clinic):
    airflow, processes = cluster.airflow, cluster.servers.processes
    pose = Store(STORE).table("pose", motionmill.status(STORE).tables["pose"]["version"])
    clinic.record([6, 7], seconds=16)
    airflow.trigger("extract_features")
    wait_for(lambda: not all(extent.complete for extent in pose.extents().values()))
    busy = max(("cpu-worker-0", "cpu-worker-1"), key=lambda name: len(family(processes[name].pid)))
    cluster.servers.kill(busy)

    run = airflow.finished("extract_features", 3)
    assert run["state"] == "success"
    assert [task["try_number"] for task in airflow.tasks(run, "frame_pass")] == [2]
    motionmill.extract(clinic.videos, settings=SETTINGS | {"run.workers": 0})
    local, remote = motionmill.open_store(), motionmill.open_store(STORE)
    for table in airflow.xcom(run, "plan", "plan")["tables"]:
        pd.testing.assert_frame_equal(remote.read(table), local.read(table), check_exact=True)
    cluster.start_worker("cpu-worker", busy[-1])


def test_new_labels_bring_a_candidate_to_the_gate(cluster):
    assert cluster.airflow.finished("retrain", 2)["state"] == "success"
    status = motionmill.status(STORE)
    assert len(status.models) == 2
    assert "validation samples" in status.service["reason"]


def test_a_backfill_runs_once_for_each_day_and_never_by_itself(cluster):
    assert cluster.airflow.runs("backfill_features") == []
    command = "airflow backfill create --dag-id backfill_features --max-active-runs 2"
    command += " --from-date 2020-02-28 --to-date 2020-02-29"
    assert cluster.start("scheduler", "backfill", command.split()).wait() == 0
    cluster.airflow.finished("backfill_features", 2)
    runs = cluster.airflow.runs("backfill_features")
    days = [(run["data_interval_start"][5:10], run["data_interval_end"][5:10]) for run in runs]
    assert days == [("02-28", "02-29"), ("02-29", "03-01")]
    assert {run["state"] for run in runs} == {"success"}


def test_no_secret_is_in_a_log_the_database_or_the_store(cluster, clinic, s3_variables):
    values = [line.partition("=")[2] for line in cluster.env_file.read_text().splitlines()[:6]]
    secrets = [*values, s3_variables["AWS_SECRET_ACCESS_KEY"], s3_variables["AWS_ACCESS_KEY_ID"]]
    root, database = cluster.servers.root, cluster.services["postgres"]["environment"]
    address = f"postgresql://airflow@127.0.0.1:{cluster.ports['postgres']}/airflow"
    command = ["env", f"PGPASSWORD={database['POSTGRES_PASSWORD']}", "pg_dump", address]
    places = {str(log): log.read_bytes() for log in root.rglob("*.log") if log != root / "s3.log"}
    places = {name: data for name, data in places.items() if f"{root}/s3/" not in name}
    places |= clinic.s3.cat(clinic.s3.find("clinic/store"))
    places["database"] = subprocess.check_output(command)
    assert b"junk.mp4" in places["database"]  # so XComs are in it
    assert any("frame_pass" in name for name in places)
    assert [n for n, data in places.items() if any(each.encode() in data for each in secrets)] == []
