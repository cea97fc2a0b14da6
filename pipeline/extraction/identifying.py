"""Hashes a shard's new files, and keeps out those that were forgotten."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pipeline.extraction.hardware import cores
from pipeline.extraction.ledger import Ledger
from pipeline.extraction.recording import ChangedError
from pipeline.extraction.shard import Shard
from pipeline.progress import Progress
from pipeline.sources.inputs import has_changed, recording_id
from storage.catalogue import Entry
from storage.forgotten import FORGOTTEN
from storage.locations import access_errors, cause


def identified(shard: Shard, ledger: Ledger, progress: Progress) -> Iterator[Entry]:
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
