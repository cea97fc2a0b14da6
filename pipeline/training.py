"""Makes a model in stages: prepare, select, train, evaluate. Finished stages are not redone."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

from features.registry import with_upstream
from pipeline.errors import UsageError
from pipeline.inputs import Listing, list_videos
from pipeline.kinds import KINDS
from pipeline.kinds.contract import Answer, Fitted
from pipeline.labels import read_labels
from pipeline.model import Model, recordings_in, sources_of
from pipeline.progress import Progress, unwatched
from pipeline.samples import SCHEMA, Matched, Sample, find_files, match
from pipeline.settings import Settings
from pipeline.splitting import split
from pipeline.tracks import PEOPLE_TABLE, map_tracks
from pipeline.versions import versions
from pipeline.workspace import Workspace
from recognition.metrics import score
from recognition.options import TRAINING_VERSION
from recognition.watcher import Watcher
from storage.catalogue import Entry
from storage.files import digest
from storage.models import ModelFolder
from storage.store import Store

_CHECKPOINT = "checkpoint.safetensors"
_MAY_WAIT = 0.2  # of the labels, whose videos have only just come, without holding retraining up


def check_names(labels_file: str | Path, videos: str | Path, workspace: Workspace) -> None:
    """Find slips in the labels before hours of extraction, not after."""
    store, settings = workspace.store, workspace.settings
    listing = list_videos(videos, settings.inputs, store.address)
    entries = {entry[:2]: entry for entry in store.catalogue.entries() + listing.entries}
    labels, skip = read_labels(labels_file), settings.labels.skip_unknown
    find_files(labels, list(entries.values()), listing.source, labels_file, skip_unknown=skip)


def labelled(
    store: Store,
    extracted: Collection[str],
    labels_file: str | Path,
    settings: Settings,
    source: str | None,
    watched: Listing | None = None,
) -> Matched:
    return match(
        read_labels(labels_file),
        _known(store, watched),
        extracted,
        source=source,
        labels_file=labels_file,
        inputs=settings.inputs,
        skip_unknown=settings.labels.skip_unknown,
        may_wait=_MAY_WAIT if watched else 0,
    )


def _known(store: Store, listing: Listing | None) -> list[Entry]:
    """The catalogue's files, and those that have come since."""
    entries = (listing.entries if listing else []) + store.catalogue.entries()
    return list({entry[:2]: entry for entry in entries}.values())


def tables_for(settings: Settings) -> list[str]:
    kind = KINDS[settings.train.model]
    welcome = set(kind.may_use) & set(settings.tables())
    return with_upstream([PEOPLE_TABLE, *kind.needs(settings.train), *welcome])


def prepare(
    store: Store,
    labels_file: str | Path,
    settings: Settings,
    source: str | None = None,
    watched: Listing | None = None,
) -> tuple[Model, dict[str, str]]:
    """Fix what a model will see. Its name is the digest of that. Also gives what was left out.

    `watched` is given for a scheduled retraining: videos go on arriving, and the gate will follow.
    """
    tables = {table: versions(settings)[table] for table in tables_for(settings)}
    extracted = recordings_in(sources_of(store, tables))
    matched = labelled(store, extracted, labels_file, settings, source, watched)
    samples = split(matched, settings.train, store.sides, needs_val=bool(watched))
    description = {
        "train": settings.train.model_dump(mode="json"),
        "code": TRAINING_VERSION,
        "tables": tables,
    }
    nameless = [sample._replace(video="") for sample in samples]  # a rename retrains nothing
    folder = store.models[f"{settings.train.model}-{digest([description, nameless])}"]
    if not folder.has("model.json"):
        folder.write("samples.parquet", pa.table(list(zip(*samples, strict=True)), schema=SCHEMA))
        description["extraction"] = settings.extraction()
        description["motionmill"] = version("motionmill")
        description["created"] = datetime.now(UTC).isoformat(timespec="seconds")
        folder.write("model.json", description)
    return Model(store, folder.name), matched.left_out


def select(model: Model, progress: Progress = unwatched) -> None:
    if not model.folder.has("lengths.json"):
        progress("Selecting features", 0, 1)
        people = model.sources[PEOPLE_TABLE]
        map_tracks(len, people, [each for each in model.samples if each.start_s])  # checks times
        lengths_s = map_tracks(lambda track: track.length_s, people, model.side("train"))
        if (selection := model.kind.select(model.side("train"))) is not None:
            model.folder.write("features.parquet", selection)
        known_s = [each for each in lengths_s if each is not None] or [0]
        model.folder.write(
            "lengths.json", {"typical_s": median(known_s), "longest_s": max(known_s)}
        )
        progress("Selecting features", 1, 1)


def train(model: Model, checkpoint_s: float, progress: Progress = unwatched) -> None:
    if not model.folder.has("weights.safetensors"):
        watcher = _Checkpoints(progress, model.folder, checkpoint_s)
        weights = model.kind.fit(model.side("train"), model.selection, watcher)
        model.folder.write("weights.safetensors", weights)
        model.folder.remove(_CHECKPOINT)


def evaluate(model: Model, progress: Progress = unwatched) -> None:
    """Score the model, which finishes it."""
    if not model.folder.is_finished():
        answers = dict(zip(model.samples, model.answers(model.samples), strict=True))
        scores: dict[str, Any] = {
            side: scored(samples, [answers[sample] for sample in samples])
            for side in ("val", "test")
            if (samples := model.side(side))
        }
        if model.options.folds:
            scores |= _cross_validate(model, progress)
        scores["nobody_in"] = [sample.video for sample in answers if not answers[sample]]
        model.folder.write("scores.json", scores)


def score_unseen(model: Model, matched: Matched) -> dict[str, Any]:
    """Score on other labels, leaving out the people and moments that made the model."""
    unseen = model.new_among(matched.samples, {"train", "val"})
    for sample in sorted(set(matched.samples) - set(unseen), key=lambda each: each.video):
        matched.left_out[sample.video] = "it or its subject went into making the model"
    if not unseen:
        raise UsageError("No labelled video is both extracted and new to the model.")
    answers = model.answers(unseen)
    return {
        "test": scored(unseen, answers),
        "nobody_in": [s.video for s, answer in zip(unseen, answers, strict=True) if not answer],
    }


def scored(samples: Sequence[Sample], answers: Sequence[Answer | None]) -> dict[str, Any]:
    subjects = sorted({sample.subject for sample in samples if sample.subject})
    predicted = [answer.label if answer else None for answer in answers]
    return score([sample.label for sample in samples], predicted) | {"subjects": subjects}


def _cross_validate(model: Model, progress: Progress) -> dict[str, Any]:
    """Selection and scaling are fitted inside each fold, like the network."""
    folds, tested, answers = [], [], []
    for fold in range(model.options.folds):
        held_out = [sample for sample in model.samples if sample.fold == fold]
        rest = [sample for sample in model.samples if sample.fold not in (fold, None)]
        selection = model.kind.select(rest)
        weights = model.kind.fit(rest, selection, _Bar(progress, f"Fold {fold + 1}"))
        given = model.kind.answers(held_out, Fitted(selection, weights))
        folds.append(scored(held_out, given))
        tested += held_out
        answers += given
    return {"folds": folds, "cross_validation": scored(tested, answers)}


class _Bar(Watcher):
    def __init__(self, progress: Progress, stage: str) -> None:
        self._progress, self._stage = progress, stage

    def step(self, done: int, total: int, state: Callable[[], bytes] | None = None) -> None:
        self._progress(self._stage, done, total)


class _Checkpoints(_Bar):
    def __init__(self, progress: Progress, folder: ModelFolder, every_s: float) -> None:
        super().__init__(progress, "Training")
        self._folder, self._every_s = folder, every_s
        self._saved_s = time.monotonic()

    def resume(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(self._folder.read(_CHECKPOINT))
        return None

    def step(self, done: int, total: int, state: Callable[[], bytes] | None = None) -> None:
        if state and time.monotonic() - self._saved_s >= self._every_s:
            self._folder.replace(_CHECKPOINT, state())
            self._saved_s = time.monotonic()
        super().step(done, total)
