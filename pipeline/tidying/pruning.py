"""Finds what a store no longer needs."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

from pipeline.errors import UsageError
from pipeline.learning.model import Model
from pipeline.sources.inputs import has_changed
from pipeline.tidying.removing import Doomed
from pipeline.workspace import PREDICTIONS, predictions_of
from storage.catalogue import Entry, video_names
from storage.files import File
from storage.leases import LASTS_S
from storage.locations import access_errors
from storage.store import Store

_UNFINISHED_KEPT_S = 7 * 24 * 3600


def stale(store: Store, unwanted_models: Collection[str]) -> Doomed:
    """Rows that could not be computed again are never stale."""
    doomed = Doomed()
    # The tables first: whatever is in them by then is in the catalogue and the leases too.
    listed = {table: table.files() for table in store.require().tables()}
    models, busy = _kept_models(store, unwanted_models, doomed), store.leases.versions()
    entries, remembered = store.catalogue.entries(), store.remembered()
    own = remembered.versions if remembered else {}
    wanted = {*own.values(), *(v for model in models for v in model.versions.values())}
    wanted |= {predictions_of(store, model.name).version for model in models}
    named = video_names(entries).keys() | {s.recording for model in models for s in model.samples}
    files_of: dict[str | None, list[Entry]] = {}
    for entry in entries:
        files_of.setdefault(entry.recording, []).append(entry)
    # A file that has only been touched has no id until it is hashed again.
    all_are_hashed = all(each.status in ("done", "skipped") for each in files_of.get(None, []))
    has_video = cache(lambda recording: _is_there(files_of.get(recording, [])))

    for table, recordings in listed.items():
        if table.version in busy:
            continue
        what = f"{table.name} {table.version}"
        current = store.table(table.name, own.get(table.name, table.version))
        redone = current.complete() if current.version != table.version else {}
        for recording, files in recordings.items():
            if recording not in named and all_are_hashed:
                doomed.add(what, "rows of files that were replaced", files)
            elif table.version not in wanted and (
                table.name == PREDICTIONS or recording in redone or has_video(recording)
            ):
                doomed.add(what, "neither the store's own version nor a model's", files)
    if not busy:
        doomed.add("temporary files", "left by jobs that were killed", leftovers(store, LASTS_S))
    return doomed


def leftovers(store: Store, older_than_s: float) -> dict[str, File]:
    files = store.folder.files(".tmp") | store.folder.files("running")
    return {name: f for name, f in files.items() if time.time() - f.modified_s >= older_than_s}


def _kept_models(store: Store, unwanted: Collection[str], doomed: Doomed) -> list[Model]:
    folders, kept = {folder.name: folder for folder in store.models.begun()}, []
    for name in unwanted:
        if name not in folders:
            raise UsageError(f"There is no model {name!r}. `status` lists them.")
        if name == store.models.current_name():
            raise UsageError(f"{name} is in service. Train or promote another first.")
    for name, folder in folders.items():
        files = folder.files()
        idle_s = time.time() - max(file.modified_s for file in files.values())
        if name in unwanted:
            doomed.add(f"model {name}", "asked for", files)
        elif not folder.is_finished() and idle_s > _UNFINISHED_KEPT_S:
            doomed.add(f"model {name}", "unfinished, and untouched for a week", files)
        else:
            kept.append(Model(store, name))
    return kept


def _is_there(entries: Sequence[Entry]) -> bool:
    """Now, and not only when it was last listed: a disk may have been unmounted since."""
    for entry in entries:
        with suppress(*access_errors()):
            if not has_changed(entry):
                return True
    return False
