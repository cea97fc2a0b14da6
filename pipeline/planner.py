"""Compares inputs with the store, from listings alone, and says what is left to do and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from features.registry import EXTRACTORS, with_upstream
from pipeline.errors import no_such_table
from pipeline.inputs import Listing, list_videos
from pipeline.settings import Settings, flattened, load_settings
from pipeline.versions import recipes, stored_schema, versions
from storage.catalogue import FAILURES, Entry
from storage.files import digest
from storage.store import Store
from storage.tables import Extent


@dataclass(frozen=True)
class Work:
    entry: Entry
    tables: list[str]
    why: str


@dataclass
class Plan:
    store: Store
    settings: Settings
    versions: dict[str, str]  # of the tables asked for; frozen here for every worker
    source: str
    changes: dict[str, str]  # how each of those differs from the store's own version
    work: list[Work] = field(default_factory=list)
    settled: list[Entry] = field(default_factory=list)  # reused, skipped, or failed for good
    news: list[Entry] = field(default_factory=list)  # what the catalogue does not know yet

    def commit(self, *, remember: bool | None) -> None:
        """Prepare the store. With `remember` None, settings are kept unless it has others."""
        self.store.create()
        self.store.folder.sweep()
        if remember is None:
            remember = not is_experiment(self.store, self.settings)
        for table, recipe in recipes(self.settings).items():
            if remember or table in self.versions:
                self.store.table(table, digest(recipe)).declare(recipe, stored_schema(table))
        if remember:
            self.store.remember(self.settings.extraction(), versions(self.settings))
        self.store.catalogue.compact()
        self.store.catalogue.append(self.news)


def is_experiment(store: Store, settings: Settings) -> bool:
    """Whether these settings differ from those that the store remembers."""
    remembered = store.remembered()
    return bool(
        remembered and load_settings(remembered.settings).extraction() != settings.extraction()
    )


def make_plan(
    store: Store,
    videos: str | Path,
    settings: Settings,
    *,
    only: Iterable[str] | None = None,
    retry_failed: bool = False,
) -> Plan:
    """Writes nothing and opens no video."""
    all_versions = versions(settings)
    wanted = {table: all_versions[table] for table in with_upstream(_checked(only))}
    listing = list_videos(videos, settings.inputs, store.address)
    plan = Plan(store, settings, wanted, listing.source, _changes(store, settings, wanted))
    # The catalogue first: a recording that it calls done then shows in the tables.
    known = store.catalogue.entries()
    extents = {table: store.table(table, version).extents() for table, version in wanted.items()}
    by_location = {entry.location: entry for entry in known}
    by_path = {entry.path: entry for entry in known if entry.source == listing.source}
    attempt = digest(wanted)

    for listed in listing.entries:
        before = by_location.get(listed.location)
        entry = _with_history(listed, before)
        held = {table: extents[table].get(entry.recording or "", Extent()) for table in wanted}
        lacking = [table for table, extent in held.items() if not extent.complete]
        if not lacking and entry.status != "done":
            entry = entry._replace(status="done", reason=None, attempts=0)
        if entry != by_path.pop(entry.path, None):
            entry = entry._replace(revision=before.revision + 1 if before else 0)
            plan.news.append(entry)

        may_differ = entry.attempted != attempt or retry_failed
        has_attempts = entry.retry and entry.attempts < settings.run.attempts
        given_up = entry.status in FAILURES and not (may_differ or has_attempts)
        if not lacking or given_up or entry.status == "skipped" or listed.status != "pending":
            plan.settled.append(entry)
        else:
            plan.work.append(Work(entry, lacking, _why(entry, before, held)))

    plan.news += _gone(by_path.values(), listing)
    return plan


def _changes(store: Store, settings: Settings, wanted: Mapping[str, str]) -> dict[str, str]:
    remembered = store.remembered()
    own = remembered.versions if remembered else {}
    changes = {}
    for table, version in wanted.items():
        if own.get(table, version) != version:
            before = dict(flattened(store.table(table, own[table]).recipe()))
            changes[table] = ", ".join(
                f"{key} {before.get(key)} → {value}"
                for key, value in flattened(recipes(settings)[table])
                if before.get(key) != value
            )
    return changes


def _checked(only: Iterable[str] | None) -> list[str]:
    tables = list(only or EXTRACTORS)
    for table in tables:
        if table not in EXTRACTORS:
            raise no_such_table(table, EXTRACTORS)
    return tables


def _with_history(listed: Entry, before: Entry | None) -> Entry:
    """What is known of a file holds for as long as its size and time do."""
    if before is None:
        return listed
    is_known = before.recording or before.attempts
    if before.stamp != listed.stamp or not is_known:
        return listed._replace(revision=before.revision)
    return before._replace(
        source=listed.source,
        path=listed.path,
        subject=listed.subject,
        camera=listed.camera,
        present=True,
    )


def _gone(unlisted: Iterable[Entry], listing: Listing) -> list[Entry]:
    return [
        entry._replace(present=False, revision=entry.revision + 1)
        for entry in unlisted
        if entry.present and listing.is_whole_source
    ]


def _why(entry: Entry, before: Entry | None, held: Mapping[str, Extent]) -> str:
    if entry.status in FAILURES:
        return f"another try after: {entry.reason}"
    if entry.recording is None:
        return "file changed" if before and before.stamp != entry.stamp else "new file"
    if parts := min(extent.parts for extent in held.values() if not extent.complete):
        return f"interrupted; goes on from part {parts + 1}"
    return "not yet computed with these settings"
