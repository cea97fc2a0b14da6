"""Removing things from a store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from motionmill.results import Removal
from pipeline.errors import as_usage_errors
from pipeline.tidying import forgetting, pruning
from pipeline.workspace import Location, Overrides, Workspace

Consent = bool | Callable[[Removal], bool]  # a function is shown what would go


@as_usage_errors()
def prune(
    store: Location | None = None,
    *,
    models: str | Sequence[str] = (),
    yes: Consent = False,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Removal:
    """Remove stale versions, leftovers and the `models` named. Without `yes`, only list them."""
    workspace = Workspace(store, config, settings)
    workspace.check_settings()
    doomed = pruning.stale(workspace.store, _several(models))
    if not _agrees(yes, listed := Removal(False, **doomed.account(), videos=[], models=[])):
        return listed
    # Again, since a job may have started while the question was open.
    doomed = pruning.stale(workspace.store, _several(models)).only(doomed.names())
    doomed.remove(workspace.store)
    return replace(listed, done=True, **doomed.account())


@as_usage_errors()
def forget(
    videos: str | Sequence[str] = (),
    *,
    subjects: str | Sequence[str] = (),
    labels: Location | None = None,
    yes: Consent = False,
    store: Location | None = None,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Removal:
    """Erase recordings from the store for good. Without `yes`, only list what would go."""
    workspace = Workspace(store, config, settings)
    asked = forgetting.request(
        workspace.store, workspace.settings, _several(videos), _several(subjects), labels
    )
    listed = Removal(
        False,
        **asked.doomed().account(),
        videos=sorted({entry.path for entry in asked.files}),
        models=[model.name for model in asked.models_that_saw_it()],
    )
    return (
        replace(listed, done=True, **asked.carry_out().account())
        if _agrees(yes, listed)
        else listed
    )


def _agrees(yes: Consent, listed: Removal) -> bool:
    return yes(listed) if callable(yes) else yes


def _several(names: Location | Sequence[str]) -> list[str]:
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names))
