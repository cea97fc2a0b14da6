"""Shards that wait in the store for whichever machine takes them."""

import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from storage.files import Folder

_KEPT_S = 30 * 24 * 3600  # long enough to clear a task in the scheduler and run it again


class Plans:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def save(self, shards: Sequence[Any]) -> list[str]:
        now_s = int(time.time())
        for name in self._folder.names("plans"):
            if name < f"{now_s - _KEPT_S}":
                self._folder.remove(f"plans/{name}")
        plan = f"{now_s}-{uuid.uuid4().hex[:8]}"
        names = [f"{plan}-{number:04d}.json" for number in range(len(shards))]
        for name, shard in zip(names, shards, strict=True):
            self._folder.publish_json(f"plans/{name}", shard)
        return names

    def rewrite(self, change: Callable[[Any], Any]) -> None:
        for name in self._folder.names("plans"):
            if (after := change(before := self.load(name))) != before:
                self._folder.publish_json(f"plans/{name}", after, replace=True)

    def load(self, name: str) -> Any:
        return self._folder.read_json(f"plans/{name}")
