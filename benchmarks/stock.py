"""The frame pass in the stock way: Farnebäck, MediaPipe and the authors' trajectories in turn."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import motion
import numpy as np
import trajectory_speed
from common import cpu_timed, frames_of


class Stock(NamedTuple):
    trajectories: Path  # the authors' program
    mediapipe: Path  # a Python that has it

    def frame_s(self, raw_video: Path) -> float:
        """CPU seconds for each frame of an uncompressed video."""
        frames = frames_of(raw_video)
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/frames.npy", [frame.image for frame in frames])
            command = [self.mediapipe, Path(__file__).with_name("mediapipe_peer.py")]
            pose = subprocess.run(
                command, input=f"{folder}/frames.npy", capture_output=True, text=True
            )
        pose_s, flow_s = json.loads(pose.stdout)["cpu_s"], cpu_timed(motion.peer, frames)[0]
        return (pose_s + flow_s + trajectory_speed.peer(self.trajectories, raw_video)[0]) / len(
            frames
        )
