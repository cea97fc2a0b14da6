"""Compares inputs with the store, from listings alone, and says what is left to do and why."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from features.contract import TableExtractor
from features.registry import EXTRACTORS, with_upstream
from pipeline.errors import no_such_table
from pipeline.settings import Settings, flattened, load_settings
from pipeline.sources.inputs import Listing, has_vanished, list_videos
from pipeline.versions import recipes, stored_schema, versions
from storage.catalogue import Entry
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
    stranded: list[str] = field(default_factory=list)  # deleted videos that these versions need

    @property
    def is_experiment(self) -> bool:
        return is_experiment(self.store, self.settings)

    def commit(self, *, remember: bool | None) -> None:
        """Prepare the store. With `remember` None, settings are kept unless it has others."""
        self.store.create()
        self.store.folder.sweep()
        if remember is None:
            remember = not self.is_experiment
        for table, recipe in recipes(self.settings).items():
            if remember or table in self.versions:
                schema = stored_schema(table, self.settings.skeletons.pose_units)
                self.store.table(table, digest(recipe)).declare(recipe, schema)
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
    settings.require_computable(asked := _checked(only or settings.tables()))
    wanted = {table: all_versions[table] for table in with_upstream(asked)}
    listing = list_videos(videos, settings.inputs, store.address, settings.skeletons.format)
    plan = Plan(store, settings, wanted, listing.source, _changes(store, settings, wanted))
    # The catalogue first: a recording that it calls done then shows in the tables.
    known = store.catalogue.entries()
    extents = {table: store.table(table, version).extents() for table, version in wanted.items()}
    by_location = {entry.location: entry for entry in known}
    by_path = {entry.path: entry for entry in known if entry.source == listing.source}
    finished = set.intersection(
        *({name for name, extent in held.items() if extent.complete} for held in extents.values())
    )

    def held_of(entry: Entry) -> dict[str, Extent]:
        return {table: extents[table].get(entry.recording or "", Extent()) for table in wanted}

    for listed in listing.entries:
        before = by_path.get(listed.path)
        if before and before.recording in finished and _is_as_it_was(listed, before):
            plan.settled.append(before)
            continue
        before = by_location.get(listed.location)
        entry = _with_history(listed, before)
        if listed.status == "skipped" and entry.recording and entry.recording not in finished:
            plan.settled.append(listed)  # a video among skeletons, or the reverse: its row stands
            continue
        lacking = tables_to_compute(entry, held := held_of(entry))
        if not lacking and entry.status != "done":
            entry = entry._replace(status="done", reason=None, attempts=0)
        if entry != by_path.get(entry.path):
            entry = entry._replace(revision=before.revision + 1 if before else 0)
            plan.news.append(entry)
        if before and before.recording and not before.present and before.stamp != entry.stamp:
            # Cameras reuse names. The deleted file was not replaced, so its rows stay.
            plan.news.append(before._replace(path=f"{before.path}#{before.recording[:8]}"))

        # An outage may last any number of runs, and says nothing about the file.
        has_attempts = entry.retry and (
            entry.attempts < settings.run.attempts or entry.status == "unreachable"
        )
        is_hopeless = entry.has_failed_at(map(wanted.get, lacking)) and not has_attempts
        given_up = entry.has_failed and is_hopeless and not retry_failed
        if not lacking or given_up or entry.status == "skipped" or listed.status != "pending":
            plan.settled.append(entry)
        else:
            plan.work.append(Work(entry, lacking, _why(entry, before, held)))

    for before, entry in _absent(known, listing):
        if entry != before:
            plan.news.append(entry := entry._replace(revision=entry.revision + 1))
        if entry.source == listing.source and entry.recording and entry.status == "done":
            if lacking := tables_to_compute(entry, held := held_of(entry)):
                plan.work.append(Work(entry, lacking, "deleted, but its stored tables suffice"))
            if any(not held[table].complete and table not in lacking for table in held):
                plan.stranded.append(entry.path)
    return plan


def tables_to_compute(entry: Entry, held: Mapping[str, Extent]) -> list[str]:
    """What a recording lacks; if its video is gone, as much of that as stored rows can give."""
    due: list[str] = []
    for table, extractor in EXTRACTORS.items():
        if table in held and not held[table].complete:
            has_inputs = all(held[need].complete or need in due for need in extractor.needs)
            if entry.present or (issubclass(extractor, TableExtractor) and has_inputs):
                due.append(table)
    return due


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


def _checked(only: Iterable[str]) -> list[str]:
    tables = list(only)
    for table in tables:
        if table not in EXTRACTORS:
            raise no_such_table(table, EXTRACTORS)
    return tables


def _is_as_it_was(listed: Entry, before: Entry) -> bool:
    return (
        before.status == "done"
        and before.present
        and before.stamp == listed.stamp
        and (before.subject, before.camera) == (listed.subject, listed.camera)
    )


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


def _absent(known: list[Entry], listing: Listing) -> Iterator[tuple[Entry, Entry]]:
    """Each known file that is no longer there: as the catalogue has it, and as it should."""
    paths = {entry.path for entry in listing.entries}
    unlisted = [e for e in known if e.source != listing.source or e.path not in paths]
    if not unlisted:
        return
    listed = {entry.location for entry in listing.entries}
    emptied = {source for source in {entry.source for entry in known} if has_vanished(source)}
    emptied |= {listing.source} if listing.is_whole_source else set()
    present = {entry.recording for entry in known if entry.present}
    for entry in unlisted:
        if entry.location in listed:
            continue
        if not entry.present:
            was_renamed = entry.recording in present
            yield entry, entry._replace(recording=None, attempts=0) if was_renamed else entry
        elif entry.source in emptied:
            yield entry, entry._replace(present=False)


def _why(entry: Entry, before: Entry | None, held: Mapping[str, Extent]) -> str:
    if entry.has_failed:
        return f"another try after: {entry.reason}"
    if entry.recording is None:
        return "file changed" if before and before.stamp != entry.stamp else "new file"
    if parts := min(extent.parts for extent in held.values() if not extent.complete):
        return f"interrupted; goes on from part {parts + 1}"
    return "not yet computed with these settings"
