"""Times the features through the command line, the API and the DAGs' steps, beside stock ways."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import pandas as pd
import typer
from common import cpu_timed, frames_of, report, spread_clips
from speed_inputs import INPUTS
from stock import Stock
from trajectory_speed import write_raw

import motionmill
from features.contract import Runtime
from features.registry import is_in_frame_pass
from motionmill.cluster import steps
from motionmill.cluster.choice import Choice
from pipeline.planner import make_plan
from pipeline.recording import RecordingPass
from pipeline.settings import Settings
from storage.store import Store
from storage.tables import Extent

PARTS = ("frame_pass", "workers", "commands", *INPUTS)
STOCK_FRAMES = 45
FRAME_TABLES = list(filter(is_in_frame_pass, Settings().tables()))


def timed(work: Callable[[], Any]) -> dict[str, float]:
    def cpu_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = time.perf_counter(), cpu_s()
    work()
    return {"wall_s": time.perf_counter() - before[0], "cpu_s": cpu_s() - before[1]}


def wall_s(work: Callable[[], Any], repeats: int = 1) -> float:
    return median(timed(work)["wall_s"] for _ in range(repeats))


def cli(*words: Any) -> None:
    subprocess.run([sys.executable, "-m", "motionmill", *words], check=True, capture_output=True)


def dag_steps(videos: Path, store: Path) -> None:
    """What the tasks do. `scheduling.py` times what Airflow adds."""
    os.environ.update(MOTIONMILL_VIDEOS=str(videos), MOTIONMILL_STORE=str(store))
    account, shards = steps.plan(Choice.from_form({}, None))
    list(map(steps.extract, shards))
    list(map(steps.extract, steps.plan_keyframes(account["batch"])))
    steps.count(account["batch"])


INTERFACES = {
    "command": lambda videos, store: cli("extract", videos, "--store", store),
    "api": lambda videos, store: motionmill.extract(videos, store=store, progress=False),
    "dag": dag_steps,
}


def fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def frame_pass(work: Path, sources: list[Path], stock: Stock) -> None:
    """CPU time at 640×480 in a worker that has started, with decoding and writing."""

    def ours(video: Path) -> None:
        plan = make_plan(Store(fresh(work / "store")), video, Settings(), only=FRAME_TABLES)
        tables = {name: plan.store.table(name, each) for name, each in plan.versions.items()}
        entry, held = plan.work[0].entry._replace(recording="0"), dict.fromkeys(tables, Extent())
        RecordingPass(tables, plan.settings, Runtime()).run(entry, held, lambda share: None)

    times_s = []
    for source in sources:
        write_raw(source, raw := work / "raw.avi", (640, 480), 75)
        ours(raw)  # loads the networks that this clip needs
        times_s.append((cpu_timed(ours, raw)[0] / len(frames_of(raw)), stock.frame_s(raw)))
        report(clip=source.name, our_ms=1e3 * times_s[-1][0], stock_ms=1e3 * times_s[-1][1])
    report(frame_pass_ratio=sum(s for _, s in times_s) / sum(s for s, _ in times_s))


def workers(work: Path, biisc: Path) -> None:
    (videos := fresh(work / "some")).mkdir()
    for clip in spread_clips(biisc / "videos", 120):
        (videos / clip.name).symlink_to(clip)
    one, two = (
        wall_s(partial(cli, "extract", videos, "--store", fresh(work / "store"), "--workers", n))
        for n in "12"
    )
    report(one_worker_s=one, two_workers_s=two, ratio=one / two)


def extraction(work: Path, name: str, clips: Path, stock: Stock) -> None:
    """The stock time is that of a few frames, times the frames. It lacks the keyframe tables."""
    if not (videos := work / name).exists():
        INPUTS[name](fresh(work / "making"), clips)
        (work / "making").rename(videos)
    store, is_large = work / f"{name}-store", name in ("an_hour", "tiny_clips")
    for interface in ["command"] if is_large else INTERFACES:
        took = timed(partial(INTERFACES[interface], videos, fresh(store)))
        report(input=name, interface=interface, **took)
    times_s = motionmill.open_store(store).read("motion", columns=["time_s"])["time_s"]
    [first] = frames_of(source := min(videos.iterdir()), 1)
    write_raw(source, raw := work / "raw.avi", first.image.shape[1::-1], STOCK_FRAMES)
    report(input=name, length_s=times_s.max(), stock_cpu_s=stock.frame_s(raw) * len(times_s))
    if is_large:
        report(input=name, second_run_s=wall_s(partial(INTERFACES["command"], videos, store)))
        commands(work, store)


def commands(work: Path, store: Path) -> None:
    for words, repeats in {
        ("--help",): 5,
        ("status",): 5,
        ("prune", "--dry-run"): 1,
        ("report", f"--out={work}/report.html"): 1,
        ("export", "pose", f"--out={work}/pose.parquet"): 1,
    }.items():
        where = [f"--store={store}"] * (words[0] != "--help")
        report(command=words[0], wall_s=wall_s(partial(cli, *words, *where), repeats))
    report(report_kb=(work / "report.html").stat().st_size // 1000)
    reader = motionmill.open_store(store)
    for table in ("motion", "pose", "trajectories"):
        ours = wall_s(partial(reader.read, table), 3)
        bare = wall_s(partial(pd.read_parquet, reader.path(table)), 3)
        report(read=table, wall_s=ours, against_pyarrow=ours / bare)


def main(
    work: Path, data: Path, trajectories: Path, mediapipe_python: Path, parts: str = ",".join(PARTS)
) -> None:
    cv2.setNumThreads(1)
    work.mkdir(parents=True, exist_ok=True)
    stock, clips, biisc = Stock(trajectories, mediapipe_python), data / "clips", data / "biisc"
    for part in parts.split(","):
        if part == "frame_pass":
            sources = [*sorted(clips.glob("fall*")), *spread_clips(biisc / "videos", 3)]
            frame_pass(work, sources, stock)
        elif part == "workers":
            workers(work, biisc.absolute())
        elif part == "commands":
            commands(work, work / "store")
        else:
            extraction(work, part, clips, stock)


if __name__ == "__main__":
    typer.run(main)
