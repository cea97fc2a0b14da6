"""Makes a prepared model in stages: select, train, evaluate. Finished stages are not redone."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from features.weights import stage, weights_folder
from pipeline.errors import UsageError
from pipeline.kinds.contract import Answer, Fitted
from pipeline.learning.model import SWEEPER, Model
from pipeline.learning.samples import Matched, Sample
from pipeline.learning.scoring import Tested, pooled, scored, untrimmed
from pipeline.learning.tracks import PEOPLE_TABLE, check_times, map_tracks
from pipeline.learning.watching import CHECKPOINT, Bar, Checkpoints
from pipeline.learning.windows import (
    LabelledTrack,
    Lengths,
    labelled_tracks,
    lengths_of,
    with_windows,
)
from pipeline.progress import Progress, unwatched
from recognition.timelines import Span
from recognition.watcher import DivergedError


def select(model: Model, progress: Progress = unwatched) -> None:
    if not model.folder.has("lengths.json"):
        progress("Selecting features", 0, 1)
        people = model.sources[PEOPLE_TABLE]
        check_times(people, model.samples)
        samples = model.with_actors(model.side("train"))
        if (selection := model.kind.select(samples)) is not None:
            model.folder.write("features.parquet", selection)
        model.folder.write("lengths.json", lengths_of(samples, people, model.options)._asdict())
        progress("Selecting features", 1, 1)


def train(model: Model, checkpoint_s: float, progress: Progress = unwatched) -> None:
    if not model.folder.has("weights.safetensors"):
        watcher = Checkpoints(progress, model.folder, checkpoint_s)
        sides = model.side("train"), model.side("val")
        fitted = _fit(model, *sides, model.selection, model.lengths, watcher)
        watcher.save_curve()
        if fitted.sweeper:
            model.folder.write(SWEEPER, fitted.sweeper)
        model.folder.write("weights.safetensors", fitted.weights)
        model.folder.remove(CHECKPOINT)


def evaluate(model: Model, progress: Progress = unwatched) -> None:
    """Score the model, which finishes it."""
    if not model.folder.is_finished():
        scores: dict[str, Any] = {
            side: scored(_kept(model, side, samples, lambda: model.fitted))
            for side in ("val", "test")
            if (samples := model.side(side))
        }
        if folds := _cross_validate(model, progress):
            scores["folds"] = list(map(scored, folds))
            scores["cross_validation"] = scored(pooled(folds))
        in_view = map_tracks(len, model.sources[PEOPLE_TABLE], model.samples)
        scores["nobody_in"] = [
            s.video for s, n in zip(model.samples, in_view, strict=True) if not n
        ]
        model.folder.write("scores.json", scores)


def finish(model: Model, checkpoint_s: float, progress: Progress) -> None:
    select(model, progress)
    train(model, checkpoint_s, progress)
    evaluate(model, progress)


def held_out(model: Model, checkpoint_s: float, progress: Progress) -> list[Tested]:
    """The answers on each fold or, without folds, on the test part. Nothing else is trained."""

    def fitted() -> Fitted:
        select(model, progress)
        train(model, checkpoint_s, progress)
        return model.fitted

    return _cross_validate(model, progress) or [_kept(model, "test", model.side("test"), fitted)]


def stored_answers(model: Model) -> Tested:
    """On what its scores are of. `forget` erases them."""
    parts = {"test": model.side("test")}
    if not parts["test"]:
        folds = sorted({s.fold for s in model.samples if s.fold is not None})
        parts = {f"fold-{fold}": [s for s in model.samples if s.fold == fold] for fold in folds}
    files = {f"answers-{name}.json": samples for name, samples in parts.items()}
    return pooled(
        [_as_tested(s, model.folder.read(f)) for f, s in files.items() if model.folder.has(f)]
    )


def score_unseen(model: Model, matched: Matched) -> dict[str, Any]:
    """Score on other labels, leaving out the people and moments that made the model."""
    unseen = model.new_among(matched.samples, {"train", "val"})
    seen = sorted(set(matched.samples) - set(unseen), key=lambda each: each.video)
    for sample in seen:
        matched.left_out[sample.video] = "it or its subject went into making the model"
    if not unseen:
        raise UsageError("No labelled video is both extracted and new to the model.")
    check_times(model.sources[PEOPLE_TABLE], unseen)
    others = [*seen, *model.side("train"), *model.side("val")]
    tested = _as_tested(unseen, _test(model, unseen, others, model.fitted))
    return {
        "test": scored(tested),
        "nobody_in": [sample.video for sample, answer in tested.answered if not answer],
    }


def _fit(
    model: Model,
    samples: Sequence[Sample],
    validation: Sequence[Sample],
    selection: pa.Table | None,
    lengths: Lengths,
    watcher: Bar,
) -> Fitted:
    def shown(part: Sequence[Sample]) -> tuple[list[Sample], list[LabelledTrack]]:
        if kind.reads_whole_recordings:
            return list(part), []
        named, others = model.with_actors(part), [*set(model.samples) - set(part)]
        tracks = list(labelled_tracks(named, others, model.sources[PEOPLE_TABLE], model.options))
        return with_windows(named, tracks, lengths.window_s, model.options.seed), tracks

    kind = model.kind
    stage(kind.weights_for(model.options), weights_folder())
    learned, tracks = shown(samples)
    try:
        weights = kind.fit(learned, shown(validation)[0], selection, watcher)
        sweeper = kind.fit_sweeper(tracks, lengths.window_s, watcher.then("boundaries"))
    except DivergedError:
        raise UsageError("Training diverged. Lower train.learning_rate.") from None
    return Fitted(selection, weights, lengths, sweeper)


def _cross_validate(model: Model, progress: Progress) -> list[Tested]:
    """Selection and scaling are fitted inside each fold, like the network."""

    def of_fold(fold: int) -> Tested:
        def fitted() -> Fitted:
            rest = [sample for sample in model.samples if sample.fold not in (fold, None)]
            named, bar = model.with_actors(rest), Bar(progress, f"Fold {fold + 1}")
            selection = model.kind.select(named)
            lengths = lengths_of(named, model.sources[PEOPLE_TABLE], model.options)
            return _fit(model, rest, [], selection, lengths, bar)

        return _kept(model, f"fold-{fold}", [s for s in model.samples if s.fold == fold], fitted)

    return list(map(of_fold, sorted({s.fold for s in model.samples if s.fold is not None})))


def _kept(
    model: Model, name: str, samples: Sequence[Sample], fitted: Callable[[], Fitted]
) -> Tested:
    if not model.folder.has(file := f"answers-{name}.json"):
        others = [*set(model.samples) - set(samples)]
        model.folder.write(file, _test(model, samples, others, fitted()))
    return _as_tested(samples, model.folder.read(file))


def _test(
    model: Model, samples: Sequence[Sample], others: Sequence[Sample], fitted: Fitted
) -> dict[str, Any]:
    recordings = untrimmed(samples, others)
    timelines = model.kind.timelines(recordings, fitted) if recordings else []
    return {
        "chances": [answer and answer.chances for answer in model.answers(samples, fitted)],
        "timelines": {r.recording: spans for r, spans in zip(recordings, timelines, strict=True)},
    }


def _as_tested(samples: Sequence[Sample], stored: dict[str, Any]) -> Tested:
    answers = (chances and Answer(chances) for chances in stored["chances"])
    found = {key: [Span(*each) for each in spans] for key, spans in stored["timelines"].items()}
    return Tested(list(zip(samples, answers, strict=True)), found)
