"""Erases recordings, or all of a subject's, and keeps them from coming back."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeline.errors import UsageError, suggestion
from pipeline.labels import plain, read_labels
from pipeline.learning.model import Model
from pipeline.learning.naming import find_files, loose_names
from pipeline.settings import Settings
from pipeline.sources.inputs import absolute, recording_id
from pipeline.tidying.pruning import leftovers
from pipeline.tidying.removing import Doomed
from pipeline.workspace import REPORT, Location
from storage.catalogue import Entry, video_names
from storage.leases import LASTS_S
from storage.locations import access_errors
from storage.store import Store


@dataclass
class Request:
    store: Store
    recordings: set[str]
    files: list[Entry]  # under all their names
    subjects: set[str]
    models: list[Model]  # all that the store has

    def models_that_saw_it(self) -> list[Model]:
        return [m for m in self.models if any(s.recording in self.recordings for s in m.samples)]

    def doomed(self) -> Doomed:
        doomed = Doomed()
        listed = {table: table.files() for table in self.store.tables()}
        known = {sample.recording for model in self.models for sample in model.samples}
        known |= {str(entry.recording) for entry in self.store.catalogue.history()}
        gone = self.recordings | self.store.forgotten.read().recordings
        for table, recordings in listed.items():
            for recording, files in recordings.items():
                if recording in gone:
                    doomed.add(table.name, "their rows, in every version", files)
                elif recording not in known:
                    doomed.add(table.name, "rows of replaced files, which may be theirs", files)
        for model in self.models_that_saw_it():
            answers = {k: v for k, v in model.folder.files().items() if "/answers-" in k}
            doomed.add(f"model {model.name}", "its answers on tested samples", answers)
        report = {k: v for k, v in self.store.folder.files("").items() if k == REPORT}
        doomed.add(REPORT, "may show them", report)
        doomed.add("temporary files", "may hold their rows", leftovers(self.store, 0))
        return doomed

    def carry_out(self) -> Doomed:
        """The catalogue goes last, so that a request which is cut short can be made again."""
        store, locations = self.store, {entry.location for entry in self.files}
        names = {
            name for entry in self.files for name in (*loose_names(entry.path), entry.location)
        }
        names |= {s.video for m in self.models for s in m.samples if s.recording in self.recordings}
        # First: a job reads this after it takes its lease, so one of us sees the other.
        store.forgotten.add(self.recordings, map(plain, names), self.subjects)
        if store.leases.versions():
            raise UsageError(
                "A job is writing to the store, so they are barred but not yet erased. Ask again "
                f"once it has ended, or {LASTS_S} s after it was killed."
            )
        (doomed := self.doomed()).remove(store)

        def is_kept(entry: Entry) -> bool:
            return entry.location not in locations

        def without_names(sides: Any) -> Any:
            gone = self.recordings | self.subjects
            return sides and {
                kind: {name: side for name, side in own.items() if name not in gone}
                for kind, own in sides.items()
            }

        store.plans.rewrite(
            lambda plan: plan | {"entries": [e for e in plan["entries"] if is_kept(Entry(*e))]}
        )
        store.sides.update(without_names)
        store.sides.drop_history()
        store.catalogue.rewrite(is_kept)
        return doomed


def request(
    store: Store,
    settings: Settings,
    videos: Collection[str],
    subjects: Collection[str],
    labels: Location | None,
) -> Request:
    """A subject's recordings are known from paths, from every model, and from `labels`."""
    if not (videos or subjects):
        raise UsageError("Name a video, or a subject with --subject.")
    entries, history = store.require().catalogue.entries(), store.catalogue.history()
    models = [Model(store, folder.name) for folder in store.models.begun()]
    samples = [sample for model in models for sample in model.samples]
    locations = {each for video in videos for each in _locations_of(video, entries)}
    named = [entry for entry in entries if entry.location in locations]
    # What those paths held before, unless it is still known under another name.
    names = {plain(name) for entry in named for name in (entry.path, entry.location)}
    recordings = {entry.recording for entry in history if entry.location in locations}
    recordings |= {sample.recording for sample in samples if sample.video in names}
    recordings -= {entry.recording for entry in entries}

    sources = {entry.source for entry in entries}
    shown = [(who, e) for e in history for who in settings.inputs.subjects_in(e, sources)]
    if labels:
        rows = read_labels(labels, entries)
        found = find_files(rows, entries, None, labels, skip_unknown=True)
        shown += [(row.subject or "", e) for row, e in zip(rows, found, strict=True) if e]
    people = {who for who, _ in shown} | {sample.subject for sample in samples}
    spellings = {each for subject in subjects for each in _spellings(subject, people, store)}
    named += [entry for who, entry in shown if who in spellings]
    recordings |= {sample.recording for sample in samples if sample.subject in spellings}
    recordings |= {entry.recording for entry in named}
    locations |= {entry.location for entry in named}
    for entry in entries:
        if entry.location in locations and not entry.recording and entry.status != "skipped":
            with suppress(*access_errors()):  # not hashed yet, so nothing would keep it out
                recordings.add(recording_id(entry))
    recordings -= {None}
    files = [e for e in entries if e.recording in recordings or e.location in locations]
    return Request(store, set(map(str, recordings)), files, spellings, models)


def _locations_of(video: str, entries: Collection[Entry]) -> set[str]:
    """As readers name it, or by its path from here."""
    names, wanted = video_names(entries), plain(video)
    found = {
        entry.location
        for entry in entries
        if wanted in map(plain, names.get(entry.recording or "") or [entry.path])
    } or {entry.location for entry in entries if plain(entry.location) == plain(absolute(video))}
    if not found:
        known = [name for own in names.values() for name in own]
        raise UsageError(f"The store has no video {video!r}.{suggestion(video, known)}")
    return found


def _spellings(subject: str, people: Collection[str | None], store: Store) -> set[str]:
    known = sorted(filter(None, people))
    found = {each for each in known if plain(each).casefold() == plain(subject).casefold()}
    if not (found or store.forgotten.read().has_subject(subject)):
        raise UsageError(
            f"The store knows no subject {subject!r}.{suggestion(subject, known)} "
            "If only your labels name them, give those with --labels."
        )
    return found or {subject}
