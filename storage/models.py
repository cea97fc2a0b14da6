"""Model folders. Each stage of training adds one immutable file, so a rerun goes on from there."""

from typing import Any

import pyarrow as pa

from storage.files import File, Folder
from storage.journal import Journal
from storage.locations import StoreError


class ModelFolder:
    def __init__(self, folder: Folder, name: str) -> None:
        self.name = name
        self.address = f"{folder.address}/models/{name}"
        self._folder = folder

    def has(self, file: str) -> bool:
        return self._folder.exists(self._name(file))

    def read(self, file: str) -> Any:
        """JSON values from `.json`, a table from `.parquet`, bytes from anything else."""
        if file.endswith(".parquet"):
            return self._folder.read_parquet(self._name(file))
        if file.endswith(".json"):
            return self._folder.read_json(self._name(file))
        return self._folder.read(self._name(file))

    def write(self, file: str, content: Any) -> None:
        if isinstance(content, pa.Table):
            self._folder.publish_parquet(self._name(file), content)
        elif isinstance(content, bytes):
            self._folder.publish(self._name(file), content)
        else:
            self._folder.publish_json(self._name(file), content)

    def replace(self, file: str, content: bytes) -> None:
        self._folder.publish(self._name(file), content, replace=True)

    def remove(self, file: str) -> None:
        self._folder.remove(self._name(file))

    def files(self) -> dict[str, File]:
        return self._folder.files(f"models/{self.name}")

    def is_finished(self) -> bool:
        return self.has("scores.json")

    def _name(self, file: str) -> str:
        return f"models/{self.name}/{file}"


class Models:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.service = Journal(folder, "service")

    def __getitem__(self, name: str) -> ModelFolder:
        return ModelFolder(self._folder, name)

    def begun(self) -> list[ModelFolder]:
        models = (self[name] for name in sorted(self._folder.names("models")))
        return [model for model in models if model.has("model.json")]

    def finished(self) -> list[ModelFolder]:
        return [model for model in self.begun() if model.is_finished()]

    def current_name(self) -> str | None:
        return str(entry["model"]) if (entry := self.service.latest()) else None

    def find(self, name: str | None) -> ModelFolder:
        """The finished model of that name, or the one in service."""
        name = name or self.current_name()
        if name is None:
            raise StoreError(f"{self._folder.address} holds no model yet. Train one first.")
        if name not in self._folder.names("models") or not self[name].is_finished():
            known = ", ".join(model.name for model in self.finished()) or "none"
            raise StoreError(f"There is no model {name!r}. The store has: {known}.")
        return self[name]
