"""Files to be removed from a store, with the reasons, so that they can be shown first."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from storage.files import File
from storage.store import Store


@dataclass
class Doomed:
    items: dict[tuple[str, str], dict[str, File]] = field(default_factory=dict)  # what and why

    def add(self, what: str, why: str, files: Mapping[str, File]) -> None:
        if files:
            self.items.setdefault((what, why), {}).update(files)

    def names(self) -> set[str]:
        return {name for files in self.items.values() for name in files}

    def only(self, names: Collection[str]) -> "Doomed":
        kept = Doomed()
        for key, files in self.items.items():
            kept.add(*key, {name: file for name, file in files.items() if name in names})
        return kept

    def account(self) -> dict[str, Any]:
        items: list[dict[str, Any]] = [
            {"what": what, "why": why, "files": len(files)}
            | {"size_bytes": sum(file.size_bytes for file in files.values())}
            for (what, why), files in self.items.items()
        ]
        totals = {key: sum(item[key] for item in items) for key in ("files", "size_bytes")}
        return totals | {"items": items}

    def remove(self, store: Store) -> None:
        """What marks a thing as whole goes first, so that a kill leaves nothing that looks so."""
        names = self.names()
        marks = {name for name in names if name.endswith(("/scores.json", "-last.parquet"))}
        with ThreadPoolExecutor(8) as pool:
            for batch in (marks, names - marks):
                list(pool.map(store.folder.remove, batch))
        for folder in {name.rpartition("/")[0] for name in names} - {"", ".tmp", "running"}:
            store.folder.remove_if_empty(folder)
