"""A store together with the settings in force: where every command begins."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import UsageError, no_such_table
from storage.files import digest
from storage.store import Store
from storage.tables import Table

if TYPE_CHECKING:
    from pipeline.settings import Settings

Location = str | Path
Overrides = Mapping[str, Any]

PREDICTIONS = "predictions"
REPORT = "report.html"


def predictions_of(store: Store, model: str) -> Table:
    return store.table(PREDICTIONS, digest({"model": model}))


class Workspace:
    def __init__(
        self,
        store: Location | None = None,
        config: Location | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        self.store = Store(store or os.environ.get("MOTIONMILL_STORE") or "motionmill-store")
        self._config, self._overrides = config, overrides
        self._remembered = self.store.remembered()

    @cached_property
    def settings(self) -> "Settings":
        from pipeline.settings import load_settings  # imports the extractors; readers do without

        remembered = self._remembered.settings if self._remembered else None
        return load_settings(remembered, self._config, self._overrides)

    @cached_property
    def own(self) -> "Settings":
        """The store's settings alone."""
        from pipeline.settings import load_settings

        return load_settings(self._remembered.settings if self._remembered else None)

    @cached_property
    def given(self) -> "Settings":
        """The caller's settings alone."""
        from pipeline.settings import load_settings

        return load_settings(None, self._config, self._overrides)

    def check_settings(self) -> None:
        _ = self.settings

    @cached_property
    def versions(self) -> dict[str, str]:
        """The versions to read: the store's own, unless other settings were given."""
        self.store.require()
        if self._remembered and not (self._config or self._overrides):
            return self._remembered.versions
        from pipeline.extraction.planner import is_experiment
        from pipeline.versions import versions

        if self._remembered and not is_experiment(self.store, self.settings):
            return self._remembered.versions
        return versions(self.settings)

    def table(self, name: str, version: str | None = None) -> Table:
        if name == PREDICTIONS:
            return self._predictions(version)
        if name not in self.versions:
            from features.registry import EXTRACTORS

            self.settings.require_computable({name} & EXTRACTORS.keys())
            raise no_such_table(name, [*self.versions, PREDICTIONS])
        table = self.store.table(name, version or self.versions[name])
        if not table.is_declared():
            raise UsageError(f"{name} has not been extracted as version {table.version}.")
        return table

    def _predictions(self, model: str | None) -> Table:
        name = self.store.require().models.find(model).name
        if not (table := predictions_of(self.store, name)).is_declared():
            raise UsageError(f"{name} has stored no predictions. The DAGs store them.")
        return table
