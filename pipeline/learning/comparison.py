"""Scores several models, or variants of one, on the same splits."""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

from pipeline.errors import UsageError
from pipeline.extraction.planner import make_plan
from pipeline.extraction.running import run_plan
from pipeline.kinds import KINDS
from pipeline.learning import preparing, training
from pipeline.learning.scoring import pooled, scored
from pipeline.progress import Progress
from pipeline.settings import Settings, load_settings
from pipeline.workspace import Location
from storage.store import Store

_MEASURES = ("accuracy", "macro_precision", "macro_recall", "macro_f1", "macro_auc")


def variants(
    store: Store,
    labels: Location,
    source: str | None,
    settings: Settings,
    models: Sequence[str],
    *,
    ablations: bool,
) -> dict[str, Settings]:
    found: dict[str, Settings] = {}
    for model in models or [settings.train.model]:
        found[model] = whole = _with(settings, {"train.model": model})
        tables = preparing.prepare(store, labels, whole, source)[0].versions
        for name, change in (
            KINDS[model].ablations(whole.train, tables).items() if ablations else ()
        ):
            parts = sorted({*whole.train.without, *change.get("train.without", ())})
            found[f"{model}, {name}"] = _with(whole, {**change, "train.without": parts})
    return found


def compare(
    store: Store,
    labels: Location,
    source: str | None,
    compared: Mapping[str, Settings],
    seeds: int,
    progress: Progress,
) -> dict[str, Any]:
    """Each is tested against the first: over the seeds, or with one seed over its folds."""
    from recognition.significance import margin_95, paired_test

    if seeds < 1:
        raise UsageError("Comparing needs at least one seed.")
    first = next(iter(compared.values()))
    rows: list[dict[str, Any]] = []
    left_out: dict[str, str] = {}
    for name, settings in compared.items():

        def labelled(stage: str, done: float, total: float, name: str = name) -> None:
            progress(f"{name}: {stage.lower()}", done, total)

        if settings.extraction() != first.extraction():
            _extract(store, labels, source, settings, labelled)
        runs = []
        for seed in range(first.train.seed, first.train.seed + seeds):
            seeded = _with(settings, {"train.seed": seed})
            model, matched = preparing.prepare(store, labels, seeded, source)
            left_out |= matched.left_out
            runs.append(training.held_out(model, settings.run.checkpoint_s, labelled))
        wholes = [scored(pooled(run)) for run in runs]
        units = wholes if seeds > 1 else list(map(scored, runs[0]))
        accuracies = [each["accuracy"] for each in units]
        t, p = paired_test(accuracies, rows[0]["accuracies"]) if rows else (None, None)
        means = {key: mean(each[key] or 0 for each in wholes) for key in _MEASURES}
        spread = {"accuracies": accuracies, "margin_95": margin_95(accuracies), "t": t, "p": p}
        timeline = (first_of := wholes[0]["timeline"]) and {
            key: mean(each["timeline"][key] for each in wholes)
            for key in first_of.keys() - {"by_class"}
        }
        rows.append(
            {"name": name, "samples": wholes[0]["samples"], **means, **spread, "timeline": timeline}
        )
    return {"over": "seeds" if len(units) == seeds else "folds", "rows": rows, "left_out": left_out}


def _with(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    return load_settings(settings.model_dump(), overrides=overrides)


def _extract(
    store: Store, labels: Location, source: str | None, settings: Settings, progress: Progress
) -> None:
    """A variant that needs other tables has them made from the labelled videos' folders."""
    files = preparing.labelled_files(store, labels, source)
    kind = KINDS[settings.train.model]
    tables = [
        *kind.needs(settings.train),
        *set(kind.may_use(settings.train)) & {*settings.tables()},
    ]
    for folder in sorted({entry.source for entry in files}):
        run_plan(make_plan(store, folder, settings, only=tables), progress, remember=False)
