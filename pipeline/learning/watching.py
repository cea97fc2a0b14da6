"""Watches a fit: shows its progress, and keeps its curve and checkpoints."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pipeline.progress import Progress
from recognition.watcher import Watcher
from storage.models import ModelFolder

CURVE = "curve.json"
CHECKPOINT = "checkpoint.safetensors"


class Bar(Watcher):
    def __init__(self, progress: Progress, stage: str) -> None:
        self._progress, self._stage = progress, stage

    def step(self, done: int, total: int, state: Callable[[], bytes] | None = None) -> None:
        self._progress(self._stage, done, total)

    def then(self, what: str) -> "Bar":
        return Bar(self._progress, f"{self._stage}: {what}")


class Checkpoints(Bar):
    def __init__(self, progress: Progress, folder: ModelFolder, every_s: float) -> None:
        super().__init__(progress, "Training")
        self._folder, self._every_s = folder, every_s
        self._saved_s = time.monotonic()
        self._curve: list[list[Any]] = folder.read(CURVE) if folder.has(CURVE) else []

    def epoch(self, number: int, loss: float, validation_loss: float | None) -> None:
        earlier = (each for each in self._curve if each[0] < number)
        self._curve = [*earlier, [number, loss, validation_loss]]

    def save_curve(self) -> None:
        self._folder.replace(CURVE, json.dumps(self._curve).encode())

    def resume(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(self._folder.read(CHECKPOINT))
        return None

    def step(self, done: int, total: int, state: Callable[[], bytes] | None = None) -> None:
        if state and time.monotonic() - self._saved_s >= self._every_s:
            self.save_curve()
            self._folder.replace(CHECKPOINT, state())
            self._saved_s = time.monotonic()
        super().step(done, total)
