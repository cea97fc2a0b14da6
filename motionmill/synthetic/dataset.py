"""Write synthetic scenes to disk as videos with a labels file."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import chain, product
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from motionmill.synthetic.activities import ACTIVITIES
from motionmill.synthetic.actors import Actor
from motionmill.synthetic.scene import Scene
from pipeline.output.export import replacing


def write_video(path: Path | str, images: Iterable[NDArray[np.uint8]], fps: float) -> None:
    """Stream RGB images to an H.264 file, which appears only once it is complete."""
    if fps <= 0:
        raise ValueError(f"fps must be positive, got {fps}")
    remaining = iter(images)
    first = next(remaining, None)
    if first is None:
        raise ValueError(f"no images to write to {path}")
    height, width = first.shape[:2]
    if width % 2 or height % 2:
        raise ValueError(f"yuv420p needs an even width and height, got {width}x{height}")

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(Path(path)) as file,
        av.open(file, "w", options={"fflags": "+bitexact"}) as container,
    ):
        stream = container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            options={"preset": "superfast", "crf": "20", "threads": "1"},
        )
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for image in chain([first], remaining):
            if image.shape != first.shape:
                raise ValueError(f"image shape changed from {first.shape} to {image.shape}")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def render_dataset(
    folder: Path,
    actors: int = 12,
    takes: int = 2,
    seconds: float = 3.0,
    fps: float = 10,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write synthetic clips such as `videos/actor01/wave_1.mp4`; return `labels.csv`'s path.

    That clip shows `Scene(Actor.random(1), "wave", take=1)`. A clip that exists is kept, even
    if it was made with other `seconds` or `fps`. `progress(done, total)` follows each clip.
    """
    frames = round(seconds * fps)
    if min(actors, takes, frames) < 1:
        raise ValueError(f"nothing to render with {actors=}, {takes=}, {seconds=}, {fps=}")
    clips = list(product(range(1, actors + 1), ACTIVITIES, range(1, takes + 1)))
    rows = [("video", "label", "subject")]
    for done, (seed, activity, take) in enumerate(clips, start=1):
        subject = f"actor{seed:02d}"
        video = f"{subject}/{activity}_{take}.mp4"
        path = folder / "videos" / video
        if not path.exists():
            scene = Scene(Actor.random(seed), activity, take)
            write_video(path, (scene.image(index / fps) for index in range(frames)), fps)
        rows.append((video, activity, subject))
        if progress:
            progress(done, len(clips))

    labels = folder / "labels.csv"
    write_if_changed(labels, "".join(",".join(row) + "\n" for row in rows))
    return labels


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        with replacing(path) as file:
            file.write(text.encode())
