"""Makes and names the models that need no labels."""

from collections.abc import Mapping
from typing import Any

from pipeline.errors import UsageError, some, suggestion
from pipeline.kinds.discovery import DiscoveryKind, load_rooms
from pipeline.learning import preparing, service
from pipeline.learning.model import Model, recordings_in
from pipeline.learning.samples import Sample, WaitingError
from pipeline.settings import Settings
from pipeline.workspace import Location
from recognition.packing import header_of, pack, unpack
from storage.catalogue import video_names
from storage.files import digest
from storage.store import Store

KIND = DiscoveryKind.name
_WEIGHTS = "weights.safetensors"


def prepare(store: Store, settings: Settings, source: str | None, labels: Location | None) -> Model:
    """From all extracted recordings, or those under `source`. Labels only name what is found."""
    sources, entries = preparing.sources_for(store, settings, []), store.catalogue.entries()
    extracted = recordings_in(sources) & video_names(entries).keys()
    wholes = {
        entry.recording: Sample.unlabelled(entry, settings.inputs)
        for entry in entries
        if entry.recording in extracted and source in (None, entry.source)
    }
    if not wholes:
        raise WaitingError("Nothing has been extracted yet. Name the videos: discover VIDEOS")
    named = (
        preparing.labelled(store, wholes.keys() & extracted, labels, settings, source).samples
        if labels
        else []
    )
    for each in named:
        wholes[each.recording] = each.whole()._replace(label="")
    samples = [each._replace(split="train") for each in [*wholes.values(), *named]]
    cameras = {each.camera for each in samples} - {None}
    if len(cameras) == 1:
        samples = [each._replace(camera=next(iter(cameras))) for each in samples]
    elif cameras and (unknown := [each.video for each in samples if not each.camera]):
        raise UsageError(f"Which camera filmed {some(unknown)}? Name cameras with inputs.pattern.")
    return preparing.register(store, settings, sources, sorted(samples, key=lambda each: each[:3]))


def latest(store: Store, name: str | None) -> Model:
    """The one of that name, or else the newest."""
    found = [each.name for each in store.require().models.finished() if each.name.startswith(KIND)]
    if not (name or found):
        raise UsageError("Nothing has been discovered yet. Run discover first.")
    name = name or max(found, key=lambda each: Model(store, each).description["created"])
    if (model := Model.find(store, name)).options.model != KIND:
        raise UsageError(f"{model.name} was not discovered.")
    return model


def renamed(model: Model, names: Mapping[str, str]) -> Model:
    """A copy, since a model never changes, which takes its place in service."""
    arrays, rooms = unpack(model.folder.read(_WEIGHTS))
    known = {each["name"]: each for room in rooms.values() for each in room["activities"]}
    for name, label in names.items():
        if name not in known or not label.strip():
            hint = "Give it a label." if name in known else suggestion(name, known).strip()
            raise UsageError(f"Cannot call {name!r} {label!r} in {model.name}. {hint}")
        known[name]["label"] = " ".join(label.split())
    copy = model.store.models[f"{KIND}-{digest([model.name, rooms])}"]
    copy.write(_WEIGHTS, pack(arrays, rooms))
    for file in ("samples.parquet", "lengths.json"):
        copy.write(file, model.folder.read(file))
    given = model.description.get("names", {}) | dict(names)
    copy.write("model.json", model.description | {"names": given, "created": preparing.now()})
    copy.write("scores.json", {"nobody_in": model.folder.read("scores.json")["nobody_in"]})
    named = Model(model.store, copy.name)
    if model.store.models.current_name() == model.name:
        service.promote(named, "named by hand")
    return named


def describe(model: Model) -> dict[str, Any]:
    weights, zones, activities = model.fitted.weights, [], []
    for camera, room in load_rooms(weights, model.options).items():
        for number, centre in enumerate(room.levels[0].round(2).tolist(), 1):
            zones.append({"camera": camera or None, "zone": number, "centre": centre})
        examples = header_of(weights)[camera]["examples"]
        activities += [
            {
                "name": each.name,
                "label": each.label,
                "camera": camera or None,
                "zone": each.zone + 1,
                "visits": each.tree["count"],
                "mean_s": each.tree["duration_s"][0],
                "example": example,
            }
            for each, example in zip(room.activities, examples, strict=True)
        ]
    is_current = model.name == model.store.models.current_name()
    return {"model": model.name, "current": is_current, "zones": zones, "activities": activities}


def offer(model: Model) -> None:
    """It never pushes out a model of another kind."""
    if (model.store.models.current_name() or KIND).startswith(KIND):
        service.offer(model)
