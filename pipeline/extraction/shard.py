"""A batch of recordings for one machine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from features.registry import is_in_frame_pass
from pipeline.extraction.planner import Plan
from pipeline.settings import Settings, load_settings
from storage.catalogue import Entry
from storage.store import Store
from storage.tables import Extent


@dataclass(frozen=True)
class Shard:
    store: Store
    settings: Settings
    planned: dict[str, str]  # the versions of all the plan's tables
    tables: list[str]  # those to compute here, with what they need
    entries: list[Entry]

    @property
    def versions(self) -> dict[str, str]:
        return {table: self.planned[table] for table in self.tables}

    def frame_pass(self) -> "Shard":
        return replace(self, tables=list(filter(is_in_frame_pass, self.tables)))

    def holdings(self) -> Callable[[Entry], dict[str, Extent]]:
        """Lists the tables now, and tells how much of a recording each held."""
        extents = {t: self.store.table(t, v).extents() for t, v in self.versions.items()}
        return lambda entry: {t: extents[t].get(entry.recording or "", Extent()) for t in extents}

    def to_json(self) -> dict[str, Any]:
        saved = {name: getattr(self, name) for name in ("planned", "tables", "entries")}
        return saved | {"settings": self.settings.model_dump(mode="json")}

    @classmethod
    def from_json(cls, store: Store, saved: dict[str, Any]) -> "Shard":
        settings = load_settings(overrides=saved["settings"])
        entries = [Entry(*entry) for entry in saved["entries"]]
        return cls(store, settings, saved["planned"], saved["tables"], entries)


def whole(plan: Plan) -> Shard:
    entries = [work.entry for work in plan.work]
    return Shard(plan.store, plan.settings, plan.versions, list(plan.versions), entries)
