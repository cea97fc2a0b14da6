"""What the report shows of a model."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from motionmill.page.charts import Chart, Line, bar
from motionmill.page.gallery import Gallery
from motionmill.results import Evaluation
from pipeline.learning import discovering, training
from pipeline.learning.model import Model
from pipeline.learning.samples import Sample
from pipeline.learning.scoring import Tested
from pipeline.learning.tracks import PEOPLE_TABLE
from pipeline.learning.watching import CURVE
from recognition.timelines import BACKGROUND, Span

_MISTAKES, _ATTENTIONS, _TIMELINES, _TRACKS, _CURVES, _CLASSES = 8, 4, 8, 6, 10, 60


def about_model(model: Model, sources: Mapping[str, Any], *, show_faces: bool) -> dict[str, Any]:
    """`sources` give pictures where the model's own tables hold none."""
    gallery = Gallery({**sources, **model.sources}, show_faces=show_faces)
    tested, held = training.stored_answers(model), model.sources[PEOPLE_TABLE].parts
    return {
        "name": model.name,
        "current": model.name == model.store.models.current_name(),
        "features": model.selection.to_pylist() if model.selection else [],
        "learning": _learning(model),
        "mistakes": _mistakes(model, tested, gallery),
        "attention": _attention(model, gallery, held),
        "timelines": _timelines(model, tested, held),
        "rooms": _rooms(model, gallery) if model.options.model == discovering.KIND else [],
        **({} if model.is_unlabelled else _scores(model)),
    }


def _scores(model: Model) -> dict[str, Any]:
    scores, gone = Evaluation.of(model), model.store.forgotten.read()
    hardest = sorted(scores.roc.items(), key=lambda each: each[1]["auc"])[:_CURVES]
    lines = [
        Line(f"{label}: {own['auc']:.3f}", own["false_positive_rate"], own["true_positive_rate"])
        for label, own in hardest
    ]
    subjects = (each for each in scores.by_subject.items() if not gone.has_subject(each[0]))
    worst = sorted(
        range(len(scores.classes)), key=lambda n: scores.by_class[scores.classes[n]]["f1"]
    )
    return {
        "scores": scores,
        "shown_classes": sorted(worst[:_CLASSES]),
        "roc": lines and Chart(lines, "false positive rate", "true positive rate"),
        "subjects": sorted(subjects, key=lambda each: each[1]["accuracy"]),
    }


def _learning(model: Model) -> Chart | None:
    if not (model.folder.has(CURVE) and (rows := model.folder.read(CURVE))):
        return None
    epochs, *losses = zip(*rows, strict=True)
    named = zip(("training", "validation"), losses, strict=True)
    return Chart(
        [Line(name, epochs, own) for name, own in named if None not in own], "epoch", "loss"
    )


def _middle_s(model: Model, sample: Sample) -> float:
    pose = model.sources[PEOPLE_TABLE]
    return (sample.start_s + min(sample.end_s, pose.end_s(pose.parts[sample.recording][-1]))) / 2


def _mistakes(model: Model, tested: Tested, gallery: Gallery) -> list[dict[str, Any]]:
    held = model.sources[PEOPLE_TABLE].parts
    wrong = [(s, a) for s, a in tested.answered if a and a.label != s.label and s.recording in held]
    return [
        {"sample": s, "answer": a, "url": gallery.snapshot(s.recording, _middle_s(model, s))}
        for s, a in sorted(wrong, key=lambda each: -each[1].score)[:_MISTAKES]
    ]


def _attention(model: Model, gallery: Gallery, held: Collection[str]) -> list[dict[str, Any]]:
    if "keyframes" not in model.kind.needs(model.options):
        return []
    usable = (each for each in model.side("test") or model.samples if each.recording in held)
    samples = list({each.label: each for each in usable}.values())[:_ATTENTIONS]
    shown = []
    for sample, seen in zip(
        samples, model.kind.attention(model.with_actors(samples), model.fitted), strict=True
    ):
        for name, values in seen.maps.items() if seen else ():
            if seen and (picture := gallery.picture(sample.recording, seen.time_s)):
                picture.add_heat(values / max(values.max(), 1e-9), seen.box_px)
                shown.append(
                    {"sample": sample, "name": name.replace("_", " "), "url": picture.as_url()}
                )
    return shown


def _timelines(model: Model, tested: Tested, held: Collection[str]) -> dict[str, Any]:
    """Of untrimmed recordings: the labels above what the model finds."""
    samples = (
        model.samples if model.is_unlabelled else [s for s, _ in tested.answered if s.is_interval]
    )
    wholes = {each.recording: each.whole() for each in samples if each.recording in held}
    recordings, shown = list(wholes.values())[:_TIMELINES], []
    labels: set[str] = set()
    for recording, found in zip(recordings, _found(model, recordings, tested), strict=True):
        true = [s.span for s in samples if s.label and s.recording == recording.recording]
        rows: dict[str, list[Span]] = {"labels": true} if true else {}
        for span in found:
            rows.setdefault(f"track {span.track}", []).append(span)
        if found:
            length_s = max(span.end_s for span in found)
            busiest = sorted(rows, key=lambda name: (name != "labels", -len(rows[name])))[:_TRACKS]
            bars = {name: bar(rows[name], length_s) for name in rows if name in busiest}
            shown.append({"video": recording.video, "length_s": length_s, "bars": bars})
            labels.update(span.label for span in [*true, *found])
    return {"recordings": shown, "labels": sorted(labels - {BACKGROUND})}


def _found(model: Model, recordings: Sequence[Sample], tested: Tested) -> list[Sequence[Span]]:
    if model.is_unlabelled:
        return list(model.kind.timelines(recordings, model.fitted))
    return [tested.found.get(each.recording, []) for each in recordings]


def _rooms(model: Model, gallery: Gallery) -> list[dict[str, Any]]:
    """Each camera's zones, on its picture if there is one, or else in a box around them."""
    found, rooms = discovering.describe(model), []
    for camera in dict.fromkeys(zone["camera"] for zone in found["zones"]):
        zones = [zone for zone in found["zones"] if zone["camera"] == camera]
        filmed = (gallery.picture(s.recording, 0) for s in model.samples if s.camera == camera)
        picture = next(filter(None, islice(filmed, 5)), None)
        centres = np.array([zone["centre"] for zone in zones])
        room = max(np.ptp(centres, axis=0).max(), 1e-9)
        corner, size = centres.min(axis=0) - room / 4, np.ptp(centres, axis=0) + room / 2
        if picture:
            corner, size = np.zeros(2), np.array(picture.size_px)
        rooms.append(
            {
                "camera": camera,
                "url": picture and picture.as_url(640),
                "shape": size[0] / size[1],
                "places": (100 * ((centres - corner) / size).clip(0.04, 0.96)).round(1).tolist(),
                "activities": [each for each in found["activities"] if each["camera"] == camera],
            }
        )
    return rooms
