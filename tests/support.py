"""Makes the small real files that tests run on. Every person in them is synthetic."""

import struct
import subprocess
import sys
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import httpx
import numpy as np
import pytest

from features.contract import Frame
from features.layouts import KINECT
from motionmill.synthetic import Actor, Scene, write_video
from recognition.watcher import Watcher

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-P", "-m", "motionmill"]
QUICK_TRAINING = {
    "train.model": "bilstm",
    "train.units": 24,
    "train.layers": 1,
    "train.epochs": 60,
    "train.features": 24,
}


def texture(width=96, height=64, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)


def drifting(frames, seed=0):
    return [np.roll(texture(seed=seed), shift, axis=1) for shift in range(frames)]


def as_frames(images, fps=15, picture_size_px=None):
    frame = None
    for index, image in enumerate(images):
        previous = frame and replace(frame, previous=None)
        frame = Frame(index, index / fps, image, picture_size_px or image.shape[1::-1], previous)
        yield frame


def shifted(image, x, y, size):
    """A view of `size` into the image, after moving it by any fraction of a pixel."""
    return cv2.warpAffine(image, np.array([[1.0, 0, x], [0, 1, y]]), size)


def gliding(seconds=1.4, fps=15, velocity=(30, 0), pan=(0, 0), size=(192, 144)):
    """A textured 48 px square, whose corner starts at (30, 40). Speeds are in pixels a second."""
    ground, square = texture(size[0] + 200, size[1] + 200), texture(48, 48, seed=1)
    for time_s in np.arange(round(seconds * fps)) / fps:
        image = shifted(ground, *(time_s * np.array(pan) - 100), size)
        corner = (30, 40) + time_s * np.add(velocity, pan)
        inside = shifted(np.full_like(square, 255), *corner, size) == 255
        yield np.where(inside, shifted(square, *corner, size), image)


def real_data(name):
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent, and is not ours to ship")
    return path


def person_clip(path, activity="wave", actor=1, seconds=1.0, fps=10):
    scene = Scene(Actor.random(actor), activity)
    write_video(path, (scene.image(i / fps) for i in range(round(seconds * fps))), fps)
    return path


def reaching(joint, seed, layout=KINECT, axes=3, frames=20):
    """A made-up body, the same on both sides, one joint of which rises and falls."""
    random = np.random.default_rng(seed)
    rest = np.random.default_rng(0).uniform(0.1, 1, (len(layout.joints), axes))
    rest[layout.shoulders, 1] += 1
    for number, name in enumerate(layout.joints):
        if not name.startswith("left"):
            rest[number] = rest[layout.mirrored[number]]
            rest[number, 0] *= -name.startswith("right")
    joints = rest + random.normal(0, 0.02, (frames, *rest.shape)) + random.uniform(1, 3, axes)
    joints[:, layout.joints.index(joint), 1] += np.sin(np.linspace(0, np.pi, frames))
    return joints


class Keeper(Watcher):
    """Keeps a fit's state after each epoch."""

    def __init__(self, start=None):
        self.start, self.states = start, {}

    def resume(self):
        return self.start

    def step(self, done, total, state=None):
        self.states[done] = state()


def encode(path, images, fps=10, codec="libx264", times_ms=None, prepare=None, **open_options):
    """`prepare` gets the stream before the first frame; images may be av frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [i if isinstance(i, av.VideoFrame) else av.VideoFrame.from_ndarray(i) for i in images]
    with av.open(f"file:{path}", "w", **open_options) as container:
        stream = container.add_stream(codec, rate=fps)
        stream.width, stream.height = frames[0].width, frames[0].height
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for number, frame in enumerate(frames):
            if times_ms:
                frame.pts, frame.time_base = times_ms[number], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def setting(**attributes):
    def prepare(stream):
        for name, value in attributes.items():
            setattr(stream.codec_context, name, value)

    return prepare


def add_sound(container, seconds):
    stream = container.add_stream("aac", rate=8000, layout="mono")
    sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    sound.sample_rate, sound.pts = 8000, 0
    return [*stream.encode(sound), *stream.encode()]


def write_song(path):
    """Sound, with cover art."""
    with av.open(str(path), "w") as container:
        cover = container.add_stream("mjpeg", width=96, height=64, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        container.mux(add_sound(container, 1) + cover.encode(av.VideoFrame.from_ndarray(texture())))


def turn(path, matrix):
    """Sets the display matrix of an MP4 file's track, which comes after the movie's."""

    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    before, _, after = path.read_bytes().rpartition(packed(1, 0, 0, 1))
    path.write_bytes(before + packed(*matrix) + after)
    return path


def cli(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def as_flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def snapshot(folder):
    """Changes whenever a file under `folder` is written, added or removed."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def children_of(process):
    return list(
        map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
    )


class AirflowClient:
    """Airflow's REST API, as its web interface uses it."""

    def __init__(self, url, password):
        self._http = httpx.Client(base_url=url, trust_env=False, timeout=60)
        login = self._http.post("/auth/token", json={"username": "admin", "password": password})
        self._http.headers["Authorization"] = f"Bearer {login.json()['access_token']}"

    def get(self, path):
        return self._http.get(f"/api/v2/{path}").raise_for_status().json()

    def post(self, path, **body):
        return self._http.post(f"/api/v2/{path}", json=body).raise_for_status().json()

    def runs(self, dag):
        runs = self.get("dags/~/dagRuns?order_by=id")["dag_runs"]
        return [run for run in runs if run["dag_id"] == dag]

    def trigger(self, dag, **form):
        self.post(f"dags/{dag}/dagRuns", logical_date=None, conf=form)

    def finished(self, dag, count, seconds=600, every_s=1):
        """Waits for the DAG to have `count` runs that have ended, and gives the last."""

        def ended():
            time.sleep(every_s)
            runs = [run for run in self.runs(dag) if run["state"] in ("success", "failed")]
            return len(runs) >= count and runs[-1]

        return wait_for(ended, seconds)

    def tasks(self, run, task=None):
        tasks = self.get(self._tasks_of(run))["task_instances"]
        return [each for each in tasks if task in (None, each["task_id"])]

    def xcom(self, run, task, key="return_value"):
        return self.get(f"{self._tasks_of(run)}/{task}/xcomEntries/{key}")["value"]

    def _tasks_of(self, run):
        return f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances"
