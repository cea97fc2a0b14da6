"""One shard of the default size under Celery, beside `motionmill extract` with no Airflow running.

Needs the servers of `make test-cluster` on the PATH. Both sides start from an empty store.
"""

import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import typer
from common import report

sys.path.append(str(Path(__file__).parents[1]))

from pipeline.settings import Settings
from tests.cluster.compose import Cluster
from tests.cluster.servers import Servers


def seconds_between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def on_its_own(videos: Path, store: Path, only: str) -> float:
    start_s = time.perf_counter()
    command = [sys.executable, "-m", "motionmill", "extract", videos, "--store", store]
    subprocess.run([*command, "--only", only], check=True, capture_output=True)
    return time.perf_counter() - start_s


def under_airflow(servers: Servers, videos: Path, only: str) -> tuple[float, float]:
    """From the end of planning to the end of the shard, and the whole run."""
    job = {"CLUSTER_VIDEOS": str(videos), "CLUSTER_STORE": str(servers.root / "store")}
    cluster = Cluster(servers, job | {"CLUSTER_SCHEDULE": "0 0 1 1 *", "CLUSTER_CONFIG": ""})
    videos.rename(aside := videos.with_name("aside"))
    videos.mkdir()
    cluster.up()
    cluster.airflow.finished("extract_features", 1)  # the schedule's own run, which finds nothing
    aside.replace(videos)
    cluster.airflow.trigger("backfill_features", tables=only.split(","))
    run = cluster.airflow.finished("backfill_features", 1, seconds=7200, every_s=30)
    [plan], [shard] = (cluster.airflow.tasks(run, task) for task in ("plan", "frame_pass"))
    assert run["state"] == "success"
    return (
        seconds_between(plan["end_date"], shard["end_date"]),
        seconds_between(run["queued_at"], run["end_date"]),
    )


def main(folder: Path, only: str = "keyframes,pose_features") -> None:
    clips = sorted(folder.absolute().iterdir())[: Settings().run.shard_recordings]
    with closing(Servers()) as servers:
        (videos := servers.root / "videos").mkdir()
        for clip in clips:
            (videos / clip.name).symlink_to(clip)
            clip.read_bytes()  # so that neither side waits for the disk
        alone_s = on_its_own(videos, servers.root / "alone", only)
        shard_s, run_s = under_airflow(servers, videos, only)
    report(
        files=len(clips),
        alone_s=alone_s,
        shard_s=shard_s,
        run_s=run_s,
        shard_ratio=shard_s / alone_s,
        run_ratio=run_s / alone_s,
    )


if __name__ == "__main__":
    typer.run(main)
