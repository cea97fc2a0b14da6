"""Rows of `trajectories` where nothing moves but the camera.

The pans are synthetic: a 640×480 view glides over each video's first frame, with sensor noise.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer
from common import frames_of, report

from features.contract import Frame, Image
from features.trajectories import Trajectories, TrajectoryOptions

SIZE_PX = (640, 480)
FRAMES, FPS, NOISE_LEVELS = 30, 15, 2


def count_rows(still: Image, speed_px: float, **options: object) -> int:
    extractor = Trajectories(TrajectoryOptions(max_rows_per_s=0, **options))
    random, previous, rows = np.random.default_rng(0), None, 0
    for index in range(FRAMES):
        pan = np.array([[1, 0, -speed_px * index], [0, 1, -0.3 * speed_px * index]], float)
        noise = random.normal(0, NOISE_LEVELS, (*SIZE_PX[::-1], 1))
        image = (cv2.warpAffine(still, pan, SIZE_PX) + noise).clip(0, 255).astype(np.uint8)
        frame = Frame(index, index / FPS, image, SIZE_PX, previous)
        rows += len(extractor.step(frame, {"pose": []}))
        previous = replace(frame, previous=None)
    return rows


def main(videos: list[Path]) -> None:
    for video in videos:
        still = cv2.resize(frames_of(video, 1)[0].image, (900, 600))
        report(
            video=video.name,
            rows_by_px_a_frame={speed: count_rows(still, speed) for speed in (0, 1.5, 4, 8)},
            unconfirmed_at_4=count_rows(still, 4, confirm_motion=False),
            uncompensated_at_4=count_rows(still, 4, camera="fixed"),
        )


if __name__ == "__main__":
    typer.run(main)
