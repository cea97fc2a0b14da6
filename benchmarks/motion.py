"""`motion` beside Farnebäck at full size with OpenCV's usual settings, on 640×480 frames."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import typer
from common import cpu_timed, frames_of, report, spread_clips

from features.contract import Frame
from features.flow import FlowOptions
from features.motion import Motion

SIZE_PX = (640, 480)


def ours(frames: list[Frame]) -> list[float]:
    extractor = Motion(FlowOptions())
    return [extractor.step(frame, {})[0]["intensity_px"] for frame in frames][1:]


def peer(frames: list[Frame]) -> list[float]:
    greys = [cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY) for frame in frames]
    flows = (
        cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        for before, after in pairwise(greys)
    )
    return [cv2.magnitude(*cv2.split(flow)).mean() for flow in flows]


def main(videos: Path, clips: int = 20, frames_per_clip: int = 150) -> None:
    cv2.setNumThreads(1)
    ours(frames_of(spread_clips(videos, 1)[0], 2))  # loads the compiled code, as a worker does once
    our_s = peer_s = pairs = 0
    correlations = []
    for path in spread_clips(videos, clips):
        frames = []
        for frame in frames_of(path, frames_per_clip):
            image = cv2.resize(frame.image, SIZE_PX)
            frames.append(Frame(frame.index, frame.time_s, image, SIZE_PX, *frames[-1:]))
        (first_s, first), (second_s, second) = cpu_timed(ours, frames), cpu_timed(peer, frames)
        our_s, peer_s, pairs = our_s + first_s, peer_s + second_s, pairs + len(first)
        correlations.append(np.corrcoef(first, second)[0, 1])
    report(
        clips=len(correlations),
        frames=pairs,
        our_ms=1e3 * our_s / pairs,
        peer_ms=1e3 * peer_s / pairs,
        ratio=peer_s / our_s,
        median_pearson=np.median(correlations),
        worst_pearson=min(correlations),
    )


if __name__ == "__main__":
    typer.run(main)
