"""One scheduled run's work: dealt into shards for many machines, and counted afterwards."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil

from features.registry import is_in_frame_pass
from pipeline.extraction.planner import tables_to_compute
from pipeline.extraction.shard import Shard
from pipeline.settings import RunOptions
from storage.catalogue import Entry

MAX_SHARDS = 1024  # Airflow's limit on mapped tasks
_FEW_FAILURES = 2


@dataclass
class Count:
    """What became of each file of a batch."""

    done: int = 0
    skipped: int = 0
    failures: dict[str, str | None] = field(default_factory=dict)
    long_unreachable: int = 0  # among the failures; they must not hold retraining up for ever
    missing: list[str] = field(default_factory=list)  # no tables, and no reason why

    def has_many_failures(self, options: RunOptions) -> bool:
        failed = len(self.failures) - self.long_unreachable
        return failed > max(_FEW_FAILURES, options.max_failed_share * (self.done + failed))


def frame_shards(batch: Shard) -> list[Shard]:
    frames = batch.frame_pass()
    # A new file lacks everything, so that listing the tables can often be spared.
    held_of = frames.holdings() if any(entry.recording for entry in batch.entries) else None
    due = [e for e in batch.entries if held_of is None or tables_to_compute(e, held_of(e))]
    return _dealt(frames, due)


def keyframe_shards(batch: Shard) -> list[Shard]:
    """For the recordings that came through the frame pass."""
    if all(map(is_in_frame_pass, batch.tables)):
        return []
    held_of = batch.holdings()
    due: dict[str | None, Entry] = {}
    for entry in _as_they_are(batch):
        lacking = tables_to_compute(entry, held_of(entry))
        if lacking and not any(map(is_in_frame_pass, lacking)):
            due.setdefault(entry.recording, entry)
    return _dealt(batch, list(due.values()))


def count(batch: Shard) -> Count:
    """By what the tables hold, not by what the shards say."""
    entries, held_of, counted = _as_they_are(batch), batch.holdings(), Count()
    failed = {entry.recording: entry.reason for entry in entries if entry.has_failed}
    for entry in entries:
        if not tables_to_compute(entry, held_of(entry)):
            counted.done += 1
        elif entry.status == "skipped":
            counted.skipped += 1
        elif entry.has_failed:
            counted.failures[entry.path] = entry.reason
            is_old = entry.attempts > batch.settings.run.attempts
            counted.long_unreachable += is_old and entry.status == "unreachable"
        elif entry.recording and entry.recording in failed:  # a copy of one that failed
            counted.failures[entry.path] = failed[entry.recording]
        else:
            counted.missing.append(entry.path)
    return counted


def balance(entries: Sequence[Entry], options: RunOptions) -> list[list[Entry]]:
    """Each file joins the lightest shard, heaviest first. Listings tell no more than sizes."""

    def work(entry: Entry) -> float:
        return max(1 / options.shard_recordings, entry.size_bytes / (1e6 * options.shard_mb))

    wanted = min(MAX_SHARDS, len(entries), ceil(round(sum(map(work, entries)), 6)) or 1)
    shards: list[list[Entry]] = [[] for _ in range(wanted)]
    loads = [(0.0, 0, number) for number in range(wanted)]
    for entry in sorted(entries, key=lambda entry: -entry.size_bytes):
        load, size_bytes, number = loads[0]
        heapq.heapreplace(loads, (load + work(entry), size_bytes + entry.size_bytes, number))
        shards[number].append(entry)
    return shards


def _dealt(batch: Shard, entries: Sequence[Entry]) -> list[Shard]:
    return [replace(batch, entries=some) for some in balance(entries, batch.settings.run)]


def _as_they_are(batch: Shard) -> list[Entry]:
    """Less any file that has changed since the plan, and is another run's work."""
    if not batch.entries:
        return []
    now = {entry[:4]: entry for entry in batch.store.catalogue.entries()}
    return [now[entry[:4]] for entry in batch.entries if entry[:4] in now]
