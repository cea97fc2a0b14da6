"""The stock ways to do what motionmill does."""

import json
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import motion
import numpy as np
import pandas as pd
import trajectory_speed
from common import cpu_timed, frames_of


class Times(NamedTuple):
    """In CPU seconds."""

    start: float
    each_frame: float


class FramePass(NamedTuple):
    """Farnebäck, MediaPipe and the authors' trajectories in turn."""

    trajectories: Path  # the authors' program
    mediapipe: Path  # a Python that has it

    def times_s(self, raw_video: Path) -> Times:
        frames, before_s = frames_of(raw_video), _childrens_s()
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/frames.npy", [frame.image for frame in frames])
            command = [self.mediapipe, Path(__file__).with_name("mediapipe_peer.py")]
            pose = subprocess.run(
                command, input=f"{folder}/frames.npy", capture_output=True, text=True
            )
        pose_s = json.loads(pose.stdout)["cpu_s"]
        start_s, flow_s = _childrens_s() - before_s - pose_s, cpu_timed(motion.peer, frames)[0]
        trajectories_s = trajectory_speed.peer(self.trajectories, raw_video)[0]
        return Times(start_s, (pose_s + flow_s + trajectories_s) / len(frames))


def decode(video: Path, like: np.ndarray) -> None:
    """With OpenCV, converting and shrinking only the frames that we analyse."""
    capture, slot = cv2.VideoCapture(str(video)), -1
    while capture.grab():
        if slot < (slot := int(15 * capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)):
            cv2.resize(capture.retrieve()[1], like.shape[1::-1])


def export(folder: str, out: Path) -> None:
    rows = pd.read_parquet(folder)
    rows.to_csv(out) if out.suffix == ".csv" else rows.to_parquet(out, compression="zstd")


def _childrens_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
