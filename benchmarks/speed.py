"""Times the features through the command line, the API and the DAGs' steps, beside stock ways."""

import resource
import shutil
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import pandas as pd
import stock
import typer
from common import cpu_timed, frames_of, report, spread_clips
from speed_inputs import INPUTS
from speed_interfaces import IN_DAGS, INTERFACES, command
from trajectory_speed import write_raw

import motionmill
from features.contract import Runtime
from features.registry import is_in_frame_pass
from pipeline.extraction.planner import make_plan
from pipeline.extraction.recording import RecordingPass
from pipeline.settings import Settings
from storage.store import Store
from storage.tables import Extent

PARTS = ("frame_pass", "workers", "clips", "skeletons", *INPUTS)
STOCK_FRAMES = 45
FRAME_TABLES = list(filter(is_in_frame_pass, Settings().tables()))
MODEL_FOLDERS = ("models", "service")


def timed(work: Callable[[], Any]) -> dict[str, float]:
    def cpu_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = time.perf_counter(), cpu_s()
    work()
    return {"wall_s": time.perf_counter() - before[0], "cpu_s": cpu_s() - before[1]}


def wall_s(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median. What takes long is timed once."""
    first_s = timed(work)["wall_s"]
    return median([first_s, *(timed(work)["wall_s"] for _ in range(1, repeats) if first_s < 2)])


def in_turn(*works: Callable[[], Any]) -> list[float]:
    """Each one's median over some seconds of taking turns, which a busy moment cannot favour."""
    rounds, until_s = [], time.monotonic() + 5
    while len(rounds) < 3 or time.monotonic() < until_s:
        rounds.append([timed(work)["wall_s"] for work in works])
    return list(map(median, zip(*rounds, strict=True)))


def fresh(path: Path) -> Path:
    path.unlink() if path.is_file() else shutil.rmtree(path, ignore_errors=True)
    return path


@dataclass
class Bench:
    work: Path
    data: Path
    frame_peer: stock.FramePass
    interfaces: list[str]

    def time(self, store: Path, feature: str, *arguments: Any, undo=(), **options: Any) -> None:
        """Through each interface that has it. What `undo` names is removed before each."""
        for interface in self.interfaces:
            if interface != "dag" or feature in IN_DAGS:
                list(map(fresh, undo))
                call = partial(INTERFACES[interface], feature, *arguments, store=store, **options)
                report(input=store.stem, feature=feature, interface=interface, **timed(call))

    def frame_pass(self) -> None:
        """CPU time at 640×480 in a worker that has started, with decoding and writing."""

        def ours(video: Path) -> None:
            store = Store(fresh(self.work / "raw.store"))
            plan = make_plan(store, video, Settings(), only=FRAME_TABLES)
            tables = {name: store.table(name, each) for name, each in plan.versions.items()}
            entry, held = (
                plan.work[0].entry._replace(recording="0"),
                dict.fromkeys(tables, Extent()),
            )
            RecordingPass(tables, plan.settings, Runtime()).run(entry, held, lambda share: None)

        times_s, falls = [], sorted(self.data.glob("clips/fall*"))
        for source in [*falls, *spread_clips(self.data / "biisc/videos", 3)]:
            write_raw(source, raw := self.work / "raw.avi", (640, 480), 75)
            ours(raw)  # loads the networks that this clip needs
            our_s = cpu_timed(ours, raw)[0] / len(frames_of(raw))
            times_s.append((our_s, stock_s := self.frame_peer.times_s(raw).each_frame))
            report(clip=source.name, our_ms=1e3 * our_s, stock_ms=1e3 * stock_s)
        report(frame_pass_ratio=sum(s for _, s in times_s) / sum(s for s, _ in times_s))

    def workers(self) -> None:
        """One, two, two and one, so that a drift in the machine's speed cancels out."""
        videos, store, times_s = self._some_clips(), self.work / "workers.store", {1: 0.0, 2: 0.0}
        for count in (1, 2, 2, 1):
            extract = partial(command, "extract", videos, store=fresh(store), workers=count)
            times_s[count] += wall_s(extract) / 2
        report(one_worker_s=times_s[1], two_workers_s=times_s[2], ratio=times_s[1] / times_s[2])

    def clips(self) -> None:
        """A small labelled data set. The parts after it use its model."""
        videos, store = self._some_clips(), self.work / "clips.store"
        self.time(store, "extract", videos, undo=[store])
        labels = {
            "labels": self.data / "biisc/labels.csv",
            "settings": {"labels.skip_unknown": True},
        }
        learned = [store / name for name in (*MODEL_FOLDERS, "sides")]
        self.time(store, "train", videos=videos, undo=learned, **labels)
        self.time(store, "evaluate")
        self.time(store, "forget", subjects=motionmill.evaluate(store=store).subjects[0])
        report(command="--help", wall_s=wall_s(partial(command, "--help"), 5))
        self._uses(videos, store)

    def skeletons(self) -> None:
        with tarfile.open(self.data / "utd_mhad_skeleton.tar.xz") as archive:
            archive.extractall(files := fresh(self.work / "utd"), filter="data")
        store = self.work / "skeletons.store"
        self.time(store, "import_skeletons", files, fps=30, undo=[store])

    def recordings(self, name: str) -> None:
        if not (videos := self.work / name).exists():
            INPUTS[name](fresh(self.work / "making"), self.data / "clips")
            (self.work / "making").rename(videos)
        store = self.work / f"{name}.store"
        self.time(store, "extract", videos, undo=[store])
        self._stock_frame_pass(videos, store)
        for folder in MODEL_FOLDERS:
            shutil.copytree(self.work / "clips.store" / folder, store / folder)
        self._uses(videos, store)
        if name in ("one_second", "full_hd_60", "ultra_hd_30"):
            out = self.work / "overlay.mp4"
            self.time(store, "overlay", min(videos.iterdir()), out=out, undo=[out])
        if name == "an_hour":
            self.time(store, "discover", undo=[store / folder for folder in MODEL_FOLDERS])

    def _some_clips(self) -> Path:
        (videos := fresh(self.work / "some")).mkdir()
        for clip in spread_clips(self.data / "biisc/videos", 120):
            (videos / clip.name).symlink_to(clip)
        return videos

    def _stock_frame_pass(self, videos: Path, store: Path) -> None:
        """That of a few frames, times the frames. It lacks the keyframe tables."""
        times_s = motionmill.open_store(store).read("motion", columns=["time_s"])["time_s"]
        [first] = frames_of(source := min(videos.iterdir()), 1)
        write_raw(source, raw := self.work / "raw.avi", first.image.shape[1::-1], STOCK_FRAMES)
        start_s, each_s = self.frame_peer.times_s(raw)
        decoding_s = len(list(videos.iterdir())) * cpu_timed(stock.decode, source, first.image)[0]
        stock_s = start_s + each_s * len(times_s) + decoding_s
        report(input=store.stem, length_s=times_s.max(), stock_cpu_s=stock_s)

    def _uses(self, videos: Path, store: Path) -> None:
        """What is done with a store once it is full."""
        rerun = partial(command, "extract", videos, store=store)
        report(input=store.stem, second_run_s=wall_s(rerun))
        report(input=store.stem, status_s=wall_s(partial(command, "status", store=store), 5))
        self.time(store, "predict", videos)
        self.time(store, "report", undo=[store / "report.html"])
        self.time(store, "prune")
        reader = motionmill.open_store(store)
        for out in (self.work / "out.parquet", self.work / "out.csv"):
            self.time(store, "export", "pose_features", out=out)
            stock_s = wall_s(partial(stock.export, reader.path("pose_features"), out))
            report(input=store.stem, export=out.suffix, pandas_s=stock_s)
        for table in ("motion", "pose", "pose_features", "trajectories"):
            ours, bare = in_turn(
                partial(reader.read, table), partial(pd.read_parquet, reader.path(table))
            )
            report(input=store.stem, read=table, wall_s=ours, against_pyarrow=ours / bare)


def main(
    work: Path,
    data: Path,
    trajectories: Path,
    mediapipe_python: Path,
    parts: str = ",".join(PARTS),
    interfaces: str = ",".join(INTERFACES),
) -> None:
    cv2.setNumThreads(1)
    work.mkdir(parents=True, exist_ok=True)
    peer = stock.FramePass(trajectories, mediapipe_python)
    bench = Bench(work.absolute(), data.absolute(), peer, interfaces.split(","))
    for part in parts.split(","):
        bench.recordings(part) if part in INPUTS else getattr(bench, part)()


if __name__ == "__main__":
    typer.run(main)
