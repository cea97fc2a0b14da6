"""Timelines of untrimmed recordings: discovered and supervised, on synthetic and real data."""

import random
import time
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from common import frames_of, report

import motionmill
from motionmill.synthetic import render_routines, write_video

app = typer.Typer()

SMARTHOME_FPS = 25
SHOWN = ("interval_precision", "interval_recall", "interval_f", "frame_accuracy", "frame_f")
SHOWN += ("frame_iou", "map_0.5")


def show(name: str, timeline: dict[str, float], **more: float) -> None:
    report(model=name, **{key: timeline[key] for key in SHOWN}, **more)


@app.command()
def rooms(work: Path, first_actor: int = 101, actors: int = 18) -> None:
    """Synthetic. Three folds by actor; labels only name what discovery finds in the other two."""
    labels = render_routines(work / f"room{first_actor}", range(first_actor, first_actor + actors))
    shared = {"store": labels.parent / "store", "progress": False}
    motionmill.extract(labels.parent / "videos", only="trajectories", **shared)
    for models, ablations, settings in (
        ("discovery", True, {}),
        ("discovery", False, {"train.local": "mbhy"}),
        ("trajectories", False, {"train.window_s": 3, "train.hop_s": 1}),
        ("auto", False, {}),
    ):
        options = {"models": models, "ablations": ablations, "settings": settings, "folds": 3}
        for row in motionmill.compare(labels, **options, **shared).rows:
            show(f"{row.name} {settings or ''}".strip(), row.timeline, clipped=row.accuracy)


@app.command()
def utkinect(work: Path, folder: Path) -> None:
    labels, shared = work / "UTKinect.csv", {"store": work / "UTKinect", "progress": False}
    motionmill.import_skeletons(folder, fps=30, write_labels=labels, **shared)
    [row] = motionmill.compare(labels, folds=5, **shared).rows
    show(row.name, row.timeline, clipped=row.accuracy)


@app.command()
def biisc(work: Path, folder: Path) -> None:
    """Each subject's clips, shuffled and joined end to end."""
    rows, fps = [], 10
    for subject, clips in pd.read_csv(folder / "labels.csv").groupby("subject"):
        images = []
        for clip in random.Random(subject).sample(list(clips.itertuples()), len(clips)):
            start_s = len(images) / fps
            images += [frame.image for frame in frames_of(folder / "videos" / clip.video)]
            rows.append((f"{subject}.mp4", clip.label, subject, start_s, len(images) / fps))
        if not (path := work / f"joined/{subject}.mp4").exists():
            write_video(path, images, fps)
    labels, shared = work / "joined.csv", {"store": work / "BIISC-joined", "progress": False}
    columns = ["video", "label", "subject", "start_s", "end_s"]
    pd.DataFrame(rows, columns=columns).to_csv(labels, index=False)
    motionmill.extract(work / "joined", only="trajectories", **shared)
    [row] = motionmill.compare(labels, folds=5, **shared).rows
    show(row.name, row.timeline, clipped=row.accuracy)


@app.command()
def smarthome(work: Path, folder: Path) -> None:
    """One recording, so alternate minutes name the activities and the others test them."""
    [poses], [intervals] = folder.glob("*.npz"), folder.glob("*.csv")
    joints, true = np.load(poses)["kpts"], pd.read_csv(intervals)
    (files := work / "smarthome").mkdir(parents=True, exist_ok=True)
    rows, minute = [], 60 * SMARTHOME_FPS
    for number, first in enumerate(range(0, len(joints), minute)):
        np.savez(files / f"{number:02}.npz", kpts=joints[first : first + minute])
        for label, *frames in true.itertuples(index=False):
            start_s, end_s = np.clip(np.subtract(frames, first), 0, minute) / SMARTHOME_FPS
            if start_s < end_s:
                rows.append(
                    (f"{number:02}.npz", label, start_s, end_s, ("train", "test")[number % 2])
                )
    labels, shared = work / "smarthome.csv", {"store": work / "Smarthome", "progress": False}
    columns = ["video", "label", "start_s", "end_s", "split"]
    pd.DataFrame(rows, columns=columns).to_csv(labels, index=False)
    reading = {"layout": "coco-17", "fps": SMARTHOME_FPS}
    motionmill.import_skeletons(files, **reading, **shared)
    for row in motionmill.compare(labels, models="discovery,auto", seeds=1, **shared).rows:
        show(row.name, row.timeline)
    shared["store"] = work / "Smarthome-whole"
    motionmill.import_skeletons(poses, **reading, **shared)
    found = motionmill.discover(**shared)
    report(zones=[zone["centre"] for zone in found.zones], activities=len(found.activities))


@app.command()
def length(work: Path, first_actor: int = 101) -> None:
    """Synthetic: the poses of `rooms`, repeated at 15 fps. Times `predict` on stored features."""
    poses = motionmill.open_store(work / f"room{first_actor}/store").read("pose").dropna()
    joints = np.stack([np.stack(poses[axis]) for axis in ("x_px", "y_px")], axis=2).repeat(3, 0)
    (files := work / "hours").mkdir(exist_ok=True)
    for hours in (0.1, 0.25, 1, 2, 8):
        frames = np.arange(round(hours * 3600 * 15)) % len(joints)
        np.savez(files / f"{hours}.npz", joints=joints[frames])
    shared = {"store": work / "Hours", "progress": False}
    motionmill.import_skeletons(files, layout="blazepose-33", fps=15, **shared)
    rows = [f"0.25.npz,{n % 2},{8 * n},{8 * n + 6},train" for n in range(20)]
    rows = ["video,label,start_s,end_s,split", *rows, "0.1.npz,0,0,6,test"]
    (labels := work / "hours.csv").write_text("\n".join(rows))
    for made in (
        motionmill.discover(files / "0.25.npz", **shared),
        motionmill.train(labels, **shared),
    ):
        for hours in (1, 2, 8):
            start_s = time.perf_counter()
            spans = motionmill.predict(files / f"{hours}.npz", model=made.model, **shared)
            report(
                model=made.model,
                hours=hours,
                spans=len(spans),
                seconds=time.perf_counter() - start_s,
            )


if __name__ == "__main__":
    app()
