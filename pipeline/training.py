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
from features.weights import stage, weights_folder
from pipeline.errors import UsageError
from pipeline.inputs import Listing, list_videos
from pipeline.kinds import KINDS
from pipeline.kinds.contract import Answer, Fitted
from pipeline.labels import read_labels
from pipeline.model import Model, recordings_in, sources_of
from pipeline.progress import Progress, unwatched
from pipeline.samples import SCHEMA, Matched, Sample, find_files, match
from pipeline.scoring import Tested, scored
from pipeline.settings import Settings
from pipeline.splitting import split
from pipeline.tracks import PEOPLE_TABLE, Source, map_tracks
from pipeline.versions import versions
from pipeline.workspace import Workspace
from recognition.options import TRAINING_VERSION
from recognition.watcher import DivergedError, Watcher
from storage.catalogue import Entry
from storage.files import digest
from storage.models import ModelFolder
from storage.store import Store

_CHECKPOINT = "checkpoint.safetensors"
_MAY_WAIT = 0.2  # of the labels, whose videos have only just come, without holding retraining up


def check_names(labels_file: str | Path, videos: str | Path, workspace: Workspace) -> None:
    """Find slips in the labels before hours of extraction, not after."""
    store, settings = workspace.store, workspace.settings
    listing = list_videos(videos, settings.inputs, store.address, settings.skeletons.format)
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


def _sources_for(
    store: Store,
    labels_file: str | Path,
    settings: Settings,
    source: str | None,
    *,
    wait_for_all: bool,
) -> dict[str, Source]:
    """Those that the model needs, and those that it may use which hold most labelled videos."""
    kind, today = KINDS[settings.train.model], versions(settings)
    needed = with_upstream([PEOPLE_TABLE, *kind.needs(settings.train)])
    settings.require_computable(needed)
    welcome = [table for table in kind.may_use(settings.train) if table in settings.tables()]
    found = sources_of(store, {table: today[table] for table in with_upstream(needed + welcome)})
    entries = store.catalogue.entries()
    files = find_files(read_labels(labels_file), entries, source, labels_file, skip_unknown=True)
    wanted = {entry.recording for entry in files if entry} & found[PEOPLE_TABLE].parts.keys()
    used = [t for t in welcome if len(wanted - found[t].parts.keys()) <= _MAY_WAIT * len(wanted)]
    return {
        table: found[table] for table in with_upstream(needed + (welcome if wait_for_all else used))
    }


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
    sources = _sources_for(store, labels_file, settings, source, wait_for_all=bool(watched))
    matched = labelled(store, recordings_in(sources), labels_file, settings, source, watched)
    samples = split(matched, settings.train, store.sides, needs_val=bool(watched))
    options = settings.train.in_profile(settings.profile)
    description = {
        "train": options.model_dump(mode="json"),
        "weights": [each.identity for each in KINDS[options.model].weights_for(options)],
        "code": TRAINING_VERSION,
        "tables": {table: each.table.version for table, each in sources.items()},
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
        weights = _fit(model, model.side("train"), model.side("val"), model.selection, watcher)
        model.folder.write("weights.safetensors", weights)
        model.folder.remove(_CHECKPOINT)


def evaluate(model: Model, progress: Progress = unwatched) -> None:
    """Score the model, which finishes it."""
    if not model.folder.is_finished():
        scores: dict[str, Any] = {
            side: scored(list(zip(samples, model.answers(samples), strict=True)))
            for side in ("val", "test")
            if (samples := model.side(side))
        }
        if folds := _cross_validate(model, progress):
            scores["folds"] = list(map(scored, folds))
            scores["cross_validation"] = scored([each for fold in folds for each in fold])
        in_view = map_tracks(len, model.sources[PEOPLE_TABLE], model.samples)
        scores["nobody_in"] = [
            s.video for s, n in zip(model.samples, in_view, strict=True) if not n
        ]
        model.folder.write("scores.json", scores)


def held_out(model: Model, checkpoint_s: float, progress: Progress) -> list[Tested]:
    """The answers on each fold or, without folds, on the test part. Nothing else is trained."""

    def on_test_part() -> list[Answer | None]:
        select(model, progress)
        train(model, checkpoint_s, progress)
        return model.answers(tested)

    tested = model.side("test")
    return _cross_validate(model, progress) or [_kept(model, "test", tested, on_test_part)]


def score_unseen(model: Model, matched: Matched) -> dict[str, Any]:
    """Score on other labels, leaving out the people and moments that made the model."""
    unseen = model.new_among(matched.samples, {"train", "val"})
    for sample in sorted(set(matched.samples) - set(unseen), key=lambda each: each.video):
        matched.left_out[sample.video] = "it or its subject went into making the model"
    if not unseen:
        raise UsageError("No labelled video is both extracted and new to the model.")
    answers = model.answers(unseen)
    return {
        "test": scored(list(zip(unseen, answers, strict=True))),
        "nobody_in": [s.video for s, answer in zip(unseen, answers, strict=True) if not answer],
    }


def _fit(
    model: Model,
    samples: Sequence[Sample],
    validation: Sequence[Sample],
    selection: pa.Table | None,
    watcher: Watcher,
) -> bytes:
    stage(model.kind.weights_for(model.options), weights_folder())
    try:
        return model.kind.fit(samples, validation, selection, watcher)
    except DivergedError:
        raise UsageError("Training diverged. Lower train.learning_rate.") from None


def _cross_validate(model: Model, progress: Progress) -> list[Tested]:
    """Selection and scaling are fitted inside each fold, like the network."""

    def of_fold(fold: int) -> Tested:
        def answers() -> list[Answer | None]:
            rest = [sample for sample in model.samples if sample.fold not in (fold, None)]
            selection = model.kind.select(rest)
            weights = _fit(model, rest, [], selection, _Bar(progress, f"Fold {fold + 1}"))
            return model.kind.answers(tested, Fitted(selection, weights))

        tested = [sample for sample in model.samples if sample.fold == fold]
        return _kept(model, f"fold-{fold}", tested, answers)

    return list(map(of_fold, sorted({s.fold for s in model.samples if s.fold is not None})))


def _kept(
    model: Model, name: str, samples: Sequence[Sample], answers: Callable[[], list[Answer | None]]
) -> Tested:
    if not model.folder.has(file := f"answers-{name}.json"):
        model.folder.write(file, [answer and answer.chances for answer in answers()])
    stored = (chances and Answer(chances) for chances in model.folder.read(file))
    return list(zip(samples, stored, strict=True))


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
