"""Makes a model in stages: prepare, select, train, evaluate. Finished stages are not redone."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from features.contract import Floats
from features.pose_features import NAMES
from pipeline.errors import UsageError
from pipeline.inputs import list_videos
from pipeline.labels import read_labels
from pipeline.progress import Progress, unwatched
from pipeline.samples import SCHEMA, Matched, Sample, find_files, match
from pipeline.sequences import FEATURE_TABLE, Examples, Mask
from pipeline.settings import Settings
from pipeline.splitting import split
from pipeline.versions import versions
from pipeline.workspace import Workspace
from recognition.metrics import score
from recognition.options import TRAINING_VERSION, TrainOptions
from storage.files import digest
from storage.store import Store
from storage.tables import Table

if TYPE_CHECKING:
    from recognition.classifier import Classifier


def check_names(labels_file: str | Path, videos: str | Path, workspace: Workspace) -> None:
    """Find slips in the labels before hours of extraction, not after."""
    store, settings = workspace.store, workspace.settings
    listing = list_videos(videos, settings.inputs, store.address)
    entries = {entry[:2]: entry for entry in store.catalogue.entries() + listing.entries}
    labels, skip = read_labels(labels_file), settings.labels.skip_unknown
    find_files(labels, list(entries.values()), listing.source, labels_file, skip_unknown=skip)


def labelled(
    store: Store, table: Table, labels_file: str | Path, settings: Settings, source: str | None
) -> Matched:
    return match(
        read_labels(labels_file),
        store.catalogue.entries(),
        table.complete(),
        source=source,
        labels_file=labels_file,
        inputs=settings.inputs,
        skip_unknown=settings.labels.skip_unknown,
    )


def prepare(
    store: Store, labels_file: str | Path, settings: Settings, source: str | None = None
) -> tuple["Model", dict[str, str]]:
    """Fix what a model will see. Its name is the digest of that. Also gives what was left out."""
    table = store.table(FEATURE_TABLE, versions(settings)[FEATURE_TABLE])
    matched = labelled(store, table, labels_file, settings, source)
    samples = split(matched.samples, settings.train)
    description = {
        "train": settings.train.model_dump(),
        "code": TRAINING_VERSION,
        "tables": {FEATURE_TABLE: table.version},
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


class Model:
    """A prepared model. scikit-learn and torch load only in the stages that need them."""

    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.folder = store.models[name]
        self.description = self.folder.read("model.json")
        self.options = TrainOptions(**self.description["train"])
        self.table = store.table(FEATURE_TABLE, self.description["tables"][FEATURE_TABLE])

    @classmethod
    def find(cls, store: Store, name: str | None) -> "Model":
        """The finished model of that name, or the current one."""
        return cls(store, store.require().models.find(name).name)

    @cached_property
    def samples(self) -> list[Sample]:
        return [Sample(**row) for row in self.folder.read("samples.parquet").to_pylist()]

    @cached_property
    def columns(self) -> list[str]:
        return list(self.folder.read("features.parquet")["feature"].to_pylist())

    def classifier(self) -> "Classifier":
        from recognition.classifier import Classifier

        return Classifier.from_bytes(self.folder.read("weights.safetensors"))

    def select(self, progress: Progress = unwatched) -> None:
        if not self.folder.has("features.parquet"):
            progress("Selecting features", 0, 1)
            chosen, importances = self._select(self._side("train"))
            names = [NAMES[column] for column in chosen]
            self.folder.write(
                "features.parquet", pa.table({"feature": names, "importance": importances})
            )
            progress("Selecting features", 1, 1)

    def train(self, progress: Progress = unwatched) -> None:
        if not self.folder.has("weights.safetensors"):
            chosen = [NAMES.index(name) for name in self.columns]
            classifier = self._fit(self._side("train"), chosen, partial(progress, "Training"))
            self.folder.write("weights.safetensors", classifier.to_bytes())

    def evaluate(self, progress: Progress = unwatched) -> None:
        """Score the model, which finishes it."""
        if not self.folder.is_finished():
            examples, classifier = self._examples, self.classifier()
            chosen = [NAMES.index(name) for name in self.columns]
            answers = examples.answers(classifier, ~self._side("train"), chosen)
            scores: dict[str, Any] = {
                side: self._score(answers, rows)
                for side in ("val", "test")
                if (rows := self._side(side)).any()
            }
            if self.options.folds:
                scores |= self._cross_validate(progress)
            scores["nobody_in"] = [
                self.samples[row].video for row in np.flatnonzero(~examples.found)
            ]
            self.folder.write("scores.json", scores)

    def is_current(self) -> bool:
        return self.store.models.current_name() == self.folder.name

    def make_current(self) -> None:
        self.store.models.make_current(self.folder.name)

    def score_unseen(self, matched: Matched) -> dict[str, Any]:
        """Score on other labels, leaving out the people and moments that made the model."""
        seen = [sample for sample in self.samples if sample.split != "test"]
        subjects = {sample.subject for sample in seen} - {None}
        spans_s: dict[str, list[tuple[float, float]]] = {}
        for sample in seen:
            spans_s.setdefault(sample.recording, []).append((sample.start_s, sample.end_s))
        unseen = []
        for sample in matched.samples:
            spans = spans_s.get(sample.recording, [])
            overlaps = any(sample.start_s < end and start < sample.end_s for start, end in spans)
            if overlaps or sample.subject in subjects:
                matched.left_out[sample.video] = "it or its subject went into making the model"
            else:
                unseen.append(sample)
        if not unseen:
            raise UsageError("No labelled video is both extracted and new to the model.")
        examples = Examples(self.table, unseen, self.columns, self.options.stored_steps)
        answers = examples.answers(self.classifier(), np.ones(len(unseen), bool), slice(None))
        return {
            "test": _scored(unseen, answers.tolist()),
            "nobody_in": [unseen[row].video for row in np.flatnonzero(~examples.found)],
        }

    @cached_property
    def _examples(self) -> Examples:
        return Examples(self.table, self.samples, NAMES, self.options.stored_steps)

    def _side(self, side: str) -> Mask:
        return np.array([sample.split == side for sample in self.samples])

    def _usable(self, rows: Mask) -> Mask:
        rows = rows & self._examples.found
        if len(set(self._examples.labels[rows])) < 2:
            raise UsageError(
                "The training part needs a person in view in videos of at least two labels."
            )
        return rows

    def _select(self, rows: Mask) -> tuple[list[int], Floats]:
        from recognition.selection import select_features

        rows = self._usable(rows)
        sequences, labels = self._examples.sequences[rows], self._examples.labels[rows]
        return select_features(sequences, labels, self.options)

    def _fit(self, rows: Mask, chosen: list[int], on_epoch: Any) -> "Classifier":
        from recognition.classifier import Classifier

        examples, rows = self._examples, self._usable(rows)
        sequences = examples.sequences[..., chosen][rows]
        return Classifier.fit(
            sequences, examples.labels[rows], examples.durations_s[rows], self.options, on_epoch
        )

    def _cross_validate(self, progress: Progress) -> dict[str, Any]:
        """Selection and scaling are fitted inside each fold, like the network."""
        folds = np.array([-1 if sample.fold is None else sample.fold for sample in self.samples])
        answers = np.full(len(folds), None)
        for fold in range(self.options.folds):
            held_out = folds == fold
            rest = (folds >= 0) & ~held_out
            chosen, _ = self._select(rest)
            classifier = self._fit(rest, chosen, partial(progress, f"Fold {fold + 1}"))
            answers[held_out] = self._examples.answers(classifier, held_out, chosen)[held_out]
        return {
            "folds": [self._score(answers, folds == fold) for fold in range(self.options.folds)],
            "cross_validation": self._score(answers, folds >= 0),
        }

    def _score(self, answers: NDArray[np.object_], rows: Mask) -> dict[str, Any]:
        return _scored([self.samples[row] for row in np.flatnonzero(rows)], answers[rows].tolist())


def _scored(samples: Sequence[Sample], answers: Sequence[str | None]) -> dict[str, Any]:
    subjects = sorted({sample.subject for sample in samples if sample.subject})
    return score([sample.label for sample in samples], answers) | {"subjects": subjects}
