"""Peak memory of `motionmill extract` on a 3-minute and a 30-minute synthetic recording. Linux."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import typer
from common import report

from motionmill.synthetic import Actor, Scene, write_video


def peak_mb(video: Path) -> float:
    """The sum of the high-water marks of the command and its workers."""
    command = [sys.executable, "-m", "motionmill", "extract", video, "--store", f"{video}.store"]
    peaks_kb = {}
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                for pid in (process.pid, *children.split()):
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks_kb[pid] = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(0.02)
    assert process.returncode == 0
    return sum(peaks_kb.values()) / 1024


def main(fps: int = 15, width: int = 640, height: int = 480) -> None:
    scene = Scene(Actor.random(1), "walk", size=(width, height))
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (3, 30):
            video = Path(folder, f"{minutes}.mp4")
            write_video(video, (scene.image(i / fps) for i in range(60 * minutes * fps)), fps)
            peaks.append(peak_mb(video))
    report(three_minutes_mb=peaks[0], thirty_minutes_mb=peaks[1], ratio=peaks[1] / peaks[0])


if __name__ == "__main__":
    typer.run(main)
