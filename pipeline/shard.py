"""A batch of recordings for one machine. The command line and Airflow both run these."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from features.registry import is_in_frame_pass
from pipeline.hardware import batch_size, cores, equip
from pipeline.inputs import has_changed, recording_id
from pipeline.planner import Plan, tables_to_compute
from pipeline.progress import Progress, unwatched
from pipeline.recording import ChangedError
from pipeline.settings import Settings, load_settings
from pipeline.supervisor import supervise
from pipeline.versions import require_versions
from storage.catalogue import Entry
from storage.files import access_errors, cause
from storage.forgotten import FORGOTTEN
from storage.store import Store
from storage.tables import Extent

_RECORD_EVERY_S = 5
_LANES = 4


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


@dataclass
class Outcome:
    computed: list[Entry] = field(default_factory=list)
    others: list[Entry] = field(default_factory=list)  # reused, skipped or failed


def whole(plan: Plan) -> Shard:
    entries = [work.entry for work in plan.work]
    return Shard(plan.store, plan.settings, plan.versions, list(plan.versions), entries)


def run_plan(plan: Plan, progress: Progress, *, remember: bool | None = None) -> Outcome:
    """Do all of a plan on this machine."""
    if plan.work:  # first, so that a store never remembers settings that cannot be run
        equip(plan.versions, plan.settings)
    plan.commit(remember=remember)
    outcome = run_shard(whole(plan), progress) if plan.work else Outcome()
    plan.store.catalogue.compact()  # now, so that a run with nothing to do writes nothing
    return outcome


def run_shard(shard: Shard, progress: Progress = unwatched) -> Outcome:
    require_versions(shard.settings, shard.versions)
    with shard.store.leases.holding(shard.planned.values()):
        return _run_passes(shard, progress)


def _run_passes(shard: Shard, progress: Progress) -> Outcome:
    if (batch := batch_size(shard.tables, shard.settings)) == 1:
        return _run_pass(shard, 1, progress)
    # The frame pass wants a process for each core, so it goes first and by itself.
    first = _run_pass(shard.frame_pass(), 1, progress)
    passed = [entry for entry in first.computed + first.others if entry.status == "done"]
    second = _run_pass(replace(shard, entries=passed), batch, progress)
    worked_on = {entry.location for entry in first.computed + second.computed}
    outcome = Outcome(others=[entry for entry in first.others if entry.status != "done"])
    for entry in second.computed + second.others:
        is_new = entry.status == "done" and entry.location in worked_on
        (outcome.computed if is_new else outcome.others).append(entry)
    return outcome


def _run_pass(shard: Shard, batch: int, progress: Progress) -> Outcome:
    outcome = Outcome()
    with closing(_Ledger(shard)) as ledger:
        names: dict[str, list[Entry]] = {}
        for entry in _identified(shard, ledger, progress):
            if entry.recording:
                names.setdefault(entry.recording, []).append(entry)
            else:
                outcome.others.append(entry)
        ledger.flush()

        held_of = shard.holdings()
        requests = {}
        # Largest first, so that no large file is left for last.
        for recording, entries in sorted(names.items(), key=lambda item: -item[1][0].size_bytes):
            held = held_of(entries[0])
            entries.sort(key=lambda entry: not entry.present)
            if not tables_to_compute(entries[0], held):
                outcome.others += [ledger.close_entry(entry, "done") for entry in entries]
            else:
                requests[recording] = {"entry": entries[0], "held": held}

        for recording, result in _computed(shard, requests, batch, progress):
            first, *copies = (ledger.close_entry(entry, **result) for entry in names[recording])
            (outcome.computed if first.status == "done" else outcome.others).append(first)
            outcome.others += copies
    return outcome


class _Ledger:
    """Gathers catalogue rows and writes them every few seconds. A kill loses only hashes."""

    def __init__(self, shard: Shard) -> None:
        self._catalogue = shard.store.catalogue
        self._planned = set(shard.planned.values())
        self._unwritten: list[Entry] = []
        self._written_s = time.monotonic()

    def note(self, entry: Entry) -> Entry:
        self._unwritten.append(entry := entry._replace(revision=entry.revision + 1))
        if time.monotonic() - self._written_s > _RECORD_EVERY_S:
            self.flush()
        return entry

    def close_entry(
        self, entry: Entry, status: Any, reason: str | None = None, retry: bool = False
    ) -> Entry:
        # Versions add up, or runs that ask for different tables would take turns for ever.
        attempted = " ".join(sorted(self._planned.union((entry.attempted or "").split())))
        return self.note(
            entry._replace(
                status=status,
                reason=reason,
                retry=retry,
                attempts=0 if status == "done" else entry.attempts + 1,
                attempted=None if status == "done" else attempted,
            )
        )

    def flush(self) -> None:
        self._catalogue.append(self._unwritten)
        self._unwritten, self._written_s = [], time.monotonic()

    close = flush


def _identified(shard: Shard, ledger: _Ledger, progress: Progress) -> Iterator[Entry]:
    """Each entry with its recording's id, or else with why it has none."""

    def identify(entry: Entry) -> str | Exception:
        try:
            recording = recording_id(entry)
            return ChangedError() if has_changed(entry) else recording
        except access_errors() as error:
            return error

    def admitted(entry: Entry) -> Entry:
        subjects = shard.settings.inputs.subjects_in(entry, sources)
        if entry.recording in gone.recordings or any(map(gone.has_subject, subjects)):
            unknown_again = entry._replace(recording=None)
            return ledger.close_entry(unknown_again, "skipped", FORGOTTEN)
        return entry

    gone = shard.store.forgotten.read()
    sources = {each.source for each in shard.store.catalogue.entries()} if gone.subjects else set()
    yield from (admitted(entry) for entry in shard.entries if entry.recording)
    unknown = [entry for entry in shard.entries if not entry.recording]
    pool = ThreadPoolExecutor(shard.settings.run.workers or cores())
    try:
        for done, (entry, found) in enumerate(
            zip(unknown, pool.map(identify, unknown), strict=True)
        ):
            if isinstance(found, str):
                entry = admitted(entry._replace(recording=found))
                yield ledger.note(entry) if entry.recording else entry
            elif isinstance(found, ChangedError):
                yield ledger.close_entry(entry, "failed", str(found), retry=True)
            else:
                yield ledger.close_entry(
                    entry, "unreachable", f"cannot be read ({cause(found)})", retry=True
                )
            progress("Identifying", done + 1, len(unknown))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _computed(
    shard: Shard, requests: dict[str, dict[str, Any]], batch: int, progress: Progress
) -> Iterator[tuple[str, dict[str, Any]]]:
    if not requests:
        return
    equip(shard.tables, shard.settings)
    available = shard.settings.run.workers or cores()
    # One process holds the GPU, and its threads feed it from several recordings.
    workers, lanes = (1, _LANES) if batch > 1 else (min(available, len(requests)), 1)
    setup = {
        "store": shard.store.address,
        "settings": shard.settings.extraction(),
        "versions": shard.versions,
        "threads": min(4, available // workers),  # few recordings share out the spare cores
        "batch_size": batch,
    }
    finished = 0
    shares: dict[str, float] = {}
    progress("Extracting", 0, len(requests))
    with closing(
        supervise(setup, requests, workers, shard.settings.run.stall_s, lanes)
    ) as messages:
        for recording, message in messages:
            if "share" in message:
                shares[recording] = max(message["share"], shares.get(recording, 0))
            else:
                shares.pop(recording, None)
                finished += 1
                yield recording, message
            progress("Extracting", finished + sum(shares.values()), len(requests))
