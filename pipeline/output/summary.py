"""Accounts of a run and of a store, as plain values."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pipeline.workspace import Workspace
from storage.catalogue import Entry, video_names
from storage.files import digest
from storage.store import Store

if TYPE_CHECKING:
    from pipeline.extraction.planner import Plan
    from pipeline.extraction.running import Outcome


def failures_among(entries: Iterable[Entry]) -> dict[str, str | None]:
    return {entry.path: entry.reason for entry in entries if entry.has_failed}


def summarise_run(plan: "Plan", outcome: "Outcome") -> dict[str, Any]:
    others = sorted(plan.settled + outcome.others, key=lambda entry: entry.path)
    failures = failures_among(others)
    skips = {entry.path: entry.reason for entry in others if entry.status == "skipped"}
    return {
        "store": plan.store.address,
        "done": len(outcome.computed),
        "reused": len(others) - len(failures) - len(skips),
        "skipped": len(skips),
        "failed": len(failures),
        "failures": failures,
        "skips": skips,
        "duplicates": _duplicates(outcome.computed + others),
        "remarks": {e.path: e.reason for e in outcome.computed if e.reason},
        "stranded": plan.stranded,
        "changes": plan.changes,
        "experiment": plan.is_experiment,
    }


def summarise_store(workspace: Workspace) -> dict[str, Any]:
    store = workspace.store.require()
    entries = store.catalogue.entries()
    current = video_names(entries).keys()
    present = {entry.location: entry for entry in entries if entry.present}.values()
    tables = [store.table(name, version) for name, version in workspace.versions.items()]
    service = store.models.service.latest()
    models = []
    for folder in store.models.finished():
        scores = folder.read("scores.json")
        models.append(
            {
                "model": folder.name,
                "created": folder.read("model.json")["created"],
                "accuracy": scores.get("test", scores.get("cross_validation", {})).get("accuracy"),
                "current": folder.name == (service and service["model"]),
                "path": folder.address,
            }
        )
    return {
        "store": store.address,
        "files": dict(Counter(entry.status for entry in present)),
        "problems": [
            {"video": entry.path}
            | {name: getattr(entry, name) for name in ("source", "status", "reason", "attempts")}
            for entry in sorted(present, key=lambda entry: not entry.has_failed)
            if entry.reason
        ],
        "duplicates": _duplicates(present),
        "tables": {
            table.name: {
                "version": table.version,
                "recordings": len(table.complete().keys() & current),
                "path": table.address,
            }
            for table in tables
        },
        "models": sorted(models, key=lambda model: model["created"]),
        "service": service,
    }


def recordings_of(store: Store) -> tuple[dict[str, str], dict[str, str]]:
    """Each recording's first name, and the remarks on those that have any."""
    entries = store.catalogue.entries()
    remarks = {e.recording: e.reason for e in entries if e.recording and e.reason}
    return {recording: names[0] for recording, names in video_names(entries).items()}, remarks


def fingerprint(store: Store, more: Any) -> str:
    """Changes with the recordings' names and states."""
    return digest([[entry[:7] for entry in store.catalogue.entries()], more])


def _duplicates(entries: Iterable[Entry]) -> list[list[str]]:
    return sorted(names for names in video_names(entries).values() if len(names) > 1)
