"""`pose` beside MediaPipe 0.10.21, on the same decoded frames, clip by clip in turn."""

import json
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
import typer
from common import cpu_timed, frames_of, report, spread_clips

from features.contract import Frame, Row
from features.pose import Pose, PoseOptions
from features.pose.blazepose import STRIP_WIDTHS_PX
from features.pose.networks import fastest_precision, landmarker
from features.weights import stage, weights_folder


def ours(frames: list[Frame], exact: bool) -> list[Row]:
    extractor = Pose(PoseOptions(exact=exact))
    return [extractor.step(frame, {})[0] for frame in extractor.ahead(frames)]


def main(videos: Path, mediapipe_python: Path, clips: int = 60, exact: bool = False) -> None:
    cv2.setNumThreads(1)
    stage(Pose.weights_for(PoseOptions()), weights_folder())
    precision = "f32" if exact else fastest_precision()
    for width_px in STRIP_WIDTHS_PX:  # loading is left out on both sides
        landmarker(width_px, precision, 1)
    paths = spread_clips(videos, clips)
    ours(frames_of(paths[0], 1), exact)

    our_s = peer_s = 0.0
    found, distances = [], []
    command = [mediapipe_python, Path(__file__).with_name("mediapipe_peer.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, text=True, **pipes) as peer,
        tempfile.TemporaryDirectory() as tmp,
    ):
        for path in paths:
            frames = frames_of(path)
            np.save(f"{tmp}/frames.npy", [frame.image for frame in frames])
            print(f"{tmp}/frames.npy", file=peer.stdin, flush=True)
            theirs = json.loads(peer.stdout.readline())
            cpu_s, rows = cpu_timed(ours, frames, exact)
            our_s, peer_s = our_s + cpu_s, peer_s + theirs["cpu_s"]
            for frame, row, joints in zip(frames, rows, theirs["joints"], strict=True):
                found.append((row["track"] is not None, joints is not None))
                if all(found[-1]):
                    x, y = (joints * frame.scale_from(frame.image)).T
                    distances.append(np.hypot(row["x_px"] - x, row["y_px"] - y) / np.ptp(y))

    our_share, peer_share = np.mean(found, axis=0)
    report(
        clips=len(paths),
        frames=len(found),
        precision=precision,
        our_ms=1e3 * our_s / len(found),
        peer_ms=1e3 * peer_s / len(found),
        ratio=peer_s / our_s,
        median_distance_percent=100 * np.median(distances),
        p95_distance_percent=100 * np.percentile(distances, 95),
        our_found=our_share,
        peer_found=peer_share,
    )


if __name__ == "__main__":
    typer.run(main)
