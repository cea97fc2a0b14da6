"""A store: tables, their catalogue, models, and the settings that it remembers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from storage.catalogue import Catalogue
from storage.files import Folder
from storage.forgotten import Forgotten
from storage.journal import Journal
from storage.leases import Leases
from storage.locations import StoreError
from storage.models import Models
from storage.plans import Plans
from storage.tables import Table

FORMAT = 1
_MARKER = "store.json"
_SETTINGS = "settings.json"


class Remembered(NamedTuple):
    """Versions are kept too, so that readers find their tables whatever the code is today."""

    settings: dict[str, Any]
    versions: dict[str, str]


class Store:
    """Opening writes nothing; `create` does."""

    def __init__(self, location: str | Path) -> None:
        self.folder = Folder(location)
        self.address = self.folder.address
        self.catalogue = Catalogue(self.folder)
        self.models = Models(self.folder)
        self.sides = Journal(self.folder, "sides")
        self.plans = Plans(self.folder)
        self.leases = Leases(self.folder)
        self.forgotten = Forgotten(self.folder)
        if self.exists() and (found := self.folder.read_json(_MARKER)["format"]) > FORMAT:
            raise StoreError(
                f"{self.address} has format {found}, and this motionmill reads up to {FORMAT}. "
                "Upgrade motionmill."
            )

    def exists(self) -> bool:
        return self.folder.exists(_MARKER)

    def require(self) -> "Store":
        if not self.exists():
            raise StoreError(f"There is no store at {self.address}. Extract some videos first.")
        return self

    def create(self) -> None:
        # The second look is for a run that creates the store at the same moment.
        if self.exists():
            return
        if self.folder.names("") and not self.exists():
            raise StoreError(f"{self.address} is not a store, and not empty. Name a new folder.")
        self.folder.publish_json(_MARKER, {"format": FORMAT})
        # Keyframes show people: keep them out of any repository around the store.
        self.folder.publish(".gitignore", b"*\n")

    def table(self, name: str, version: str) -> Table:
        return Table(self.folder, name, version)

    def tables(self) -> list[Table]:
        """Every version of every table."""
        return [
            self.table(name, version)
            for name in sorted(self.folder.names("tables"))
            for version in sorted(
                {n.partition(".")[0] for n in self.folder.names(f"tables/{name}")}
            )
        ]

    def remembered(self) -> Remembered | None:
        if not self.folder.exists(_SETTINGS):
            return None
        return Remembered(**self.folder.read_json(_SETTINGS))

    def remember(self, settings: Mapping[str, Any], versions: Mapping[str, str]) -> None:
        wanted = Remembered(dict(settings), dict(versions))
        if wanted != self.remembered():
            self.folder.publish_json(_SETTINGS, wanted._asdict(), replace=True)
