"""Which model is in service, and each way in which that changes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pipeline.errors import UsageError
from pipeline.learning.gate import judge
from pipeline.learning.model import Model
from storage.store import Store

Record = dict[str, Any]


def offer(model: Model) -> None:
    """`train`'s model replaces one that `train` put there, but none that was promoted."""

    def change(before: Record | None) -> Record | None:
        if before and (before["by"] != "train" or before["model"] == model.name):
            return before
        return _after(before, model.name, "train", "the last to be trained")

    model.store.models.service.update(change)


def promote(model: Model, reason: str = "promoted by hand") -> Record:
    return dict(
        model.store.models.service.update(lambda before: _after(before, model.name, "hand", reason))
    )


def roll_back(store: Store) -> Record:
    def change(before: Record | None) -> Record:
        kept = [n for n in (before or {}).get("earlier", []) if store.models[n].is_finished()]
        if not (before and kept):
            raise UsageError("No earlier model was in service.")
        *earlier, name = kept
        record = _after(before, name, "hand", f"rolled back from {before['model']}")
        return record | {"earlier": earlier}

    return dict(store.require().models.service.update(change))


def were_judged(store: Store, candidates: Sequence[str]) -> bool:
    """Whether these are the very models that came to the gate last."""
    return _were_judged(store.models.service.latest(), candidates)


def pass_gate(store: Store, candidates: Sequence[str], tolerance: float) -> Record:
    """Judges a set of candidates once, so that a rerun does not undo a rollback."""

    def change(before: Record | None) -> Record | None:
        if _were_judged(before, candidates):
            return before
        models = [Model(store, name) for name in candidates]
        verdict = judge(models, Model(store, before["model"]) if before else None, tolerance)
        record = _after(before, verdict.model, "gate", verdict.reason)
        return record | {"judged": sorted(candidates)}

    return dict(store.models.service.update(change))


def _were_judged(record: Record | None, candidates: Sequence[str]) -> bool:
    return bool(record and record["judged"] == sorted(candidates))


def _after(before: Record | None, model: str, by: str, reason: str) -> Record:
    before = before or {"model": model, "earlier": [], "judged": []}
    return {
        "model": model,
        "by": by,
        "reason": reason,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "earlier": before["earlier"] + [before["model"]] * (before["model"] != model),
        "judged": before["judged"],
    }
