"""`trajectories` at its defaults beside Wang and Schmid's program, whose path is given.

The frames that motionmill would analyse are resized into an uncompressed video, which both read.
Each side's time includes decoding it and writing the rows, but not finding people.
"""

import resource
import subprocess
import tempfile
from pathlib import Path

import av
import cv2
import pyarrow as pa
import typer
from common import cpu_timed, frames_of, report

from features.contract import Row
from features.pose import Pose, PoseOptions
from features.trajectories import Trajectories, TrajectoryOptions
from pipeline.sources.decoding import DecodeOptions, Decoder
from storage.store import Store
from storage.tables import Part


def write_raw(source: Path, video: Path, size_px: tuple[int, int], limit: int) -> None:
    frames = frames_of(source, limit)
    with av.open(video, "w") as container:
        stream = container.add_stream("rawvideo", round((len(frames) - 1) / frames[-1].time_s))
        stream.width, stream.height = size_px
        for frame in frames:
            image = cv2.resize(frame.image, size_px, interpolation=cv2.INTER_AREA)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))


def ours(video: Path, poses: list[list[Row]], options: TrajectoryOptions) -> int:
    extractor, rows = Trajectories(options), []
    with video.open("rb") as file:
        for frame, pose in zip(Decoder(file, DecodeOptions()).part(), poses, strict=True):
            rows += extractor.step(frame, {"pose": pose})
    table = pa.Table.from_pylist(rows, extractor.schema)
    with tempfile.TemporaryDirectory() as folder:
        Store(folder).table("trajectories", "0").write(Part("0", 0, True), table, {})
    return len(rows)


def peer(program: Path, video: Path) -> tuple[float, int]:
    def spent_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_s = spent_s()
    one_thread = {"OPENCV_FOR_THREADS_NUM": "1"}
    with subprocess.Popen([program, video], stdout=subprocess.PIPE, env=one_thread) as process:
        rows = sum(1 for _ in process.stdout)
    assert process.returncode == 0
    return spent_s() - start_s, rows


def main(
    program: Path, videos: list[Path], width: int = 640, height: int = 480, frames: int = 300
) -> None:
    cv2.setNumThreads(1)
    totals = []
    for source in videos:
        with tempfile.TemporaryDirectory() as folder:
            video = Path(folder, "raw.avi")
            write_raw(source, video, (width, height), frames)
            finder = Pose(PoseOptions())
            poses = [finder.step(frame, {}) for frame in finder.ahead(frames_of(video))]
            unbounded = TrajectoryOptions(max_rows_per_s=0)
            if not totals:  # loads the compiled code, as a worker does once
                ours(video, poses, unbounded)
            totals.append(
                (
                    len(poses),
                    *peer(program.absolute(), video),
                    *cpu_timed(ours, video, poses, TrajectoryOptions()),
                    *cpu_timed(ours, video, poses, unbounded),
                )
            )
        show(source.name, *totals[-1])
    show("all", *map(sum, zip(*totals, strict=True)))


def show(
    video: str,
    frames: int,
    peer_s: float,
    peer_rows: int,
    our_s: float,
    our_rows: int,
    unbounded_s: float,
    unbounded_rows: int,
) -> None:
    report(
        video=video,
        frames=frames,
        our_ms=1e3 * our_s / frames,
        peer_ms=1e3 * peer_s / frames,
        ratio=peer_s / our_s,
        peer_rows=peer_rows,
        share_of_rows=our_rows / max(peer_rows, 1),
        unbounded_ratio=peer_s / unbounded_s,
        unbounded_share_of_rows=unbounded_rows / max(peer_rows, 1),
    )


if __name__ == "__main__":
    typer.run(main)
