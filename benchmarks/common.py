"""What the benchmarks share."""

import json
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from features.contract import Frame
from pipeline.sources.decoding import DecodeOptions, Decoder
from pipeline.sources.inputs import VIDEO_SUFFIXES

T = TypeVar("T")


def spread_clips(folder: Path, count: int) -> list[Path]:
    """Up to `count` videos, evenly spread through the folder."""
    clips = sorted(path for path in folder.iterdir() if path.suffix[1:] in VIDEO_SUFFIXES)
    return clips[:: len(clips) // count + 1 if len(clips) > count else 1]


def frames_of(clip: Path, limit: int | None = None) -> list[Frame]:
    with clip.open("rb") as file:
        return list(islice(Decoder(file, DecodeOptions()).part(), limit))


def cpu_timed(work: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    start_s = time.process_time()
    result = work(*arguments)
    return time.process_time() - start_s, result


def report(**figures: Any) -> None:
    rounded = {k: round(float(v), 3) if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps(rounded), flush=True)
