"""Runs a shard on this machine. The command line and Airflow both do."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from pipeline.extraction.hardware import batch_size, cores, equip
from pipeline.extraction.identifying import identified
from pipeline.extraction.ledger import Ledger
from pipeline.extraction.planner import Plan, tables_to_compute
from pipeline.extraction.shard import Shard, whole
from pipeline.extraction.supervisor import supervise
from pipeline.progress import Progress, unwatched
from pipeline.versions import require_versions
from storage.catalogue import Entry

_LANES = 4


@dataclass
class Outcome:
    computed: list[Entry] = field(default_factory=list)
    others: list[Entry] = field(default_factory=list)  # reused, skipped or failed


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
    with closing(Ledger(shard)) as ledger:
        names: dict[str, list[Entry]] = {}
        for entry in identified(shard, ledger, progress):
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
