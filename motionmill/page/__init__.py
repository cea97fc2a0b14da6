"""The report: one HTML page that needs no network and runs no script."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.filesize import decimal

from motionmill.page.gallery import Gallery
from motionmill.page.model import about_model
from pipeline.learning.model import Model, sources_of
from pipeline.learning.tracks import PEOPLE_TABLE, Source
from pipeline.output import inspecting
from pipeline.output.export import replacing
from pipeline.output.summary import fingerprint, recordings_of, summarise_store
from pipeline.workspace import REPORT, Workspace

_LISTED, _PICTURED, _SHOWCASED = 200, 12, 4


def write_report(
    workspace: Workspace, model: str | None, out: Path | None, *, show_faces: bool
) -> str:
    """Into the store, unless `out` is given. Returns where it is."""
    store = workspace.store.require()
    shown = Model.find(store, model) if model else Model.in_service(store)
    status = summarise_store(workspace)
    stamp = fingerprint(store, [status, shown and shown.name, show_faces, version("motionmill")])
    if out:
        with replacing(out) as file:
            file.write(_page(workspace, status, shown, stamp, show_faces))
        return str(out)
    if not (store.folder.exists(REPORT) and stamp.encode() in store.folder.read(REPORT)):
        store.folder.publish(
            REPORT, _page(workspace, status, shown, stamp, show_faces), replace=True
        )
    return f"{store.address}/{REPORT}"


def _page(
    workspace: Workspace, status: dict[str, Any], model: Model | None, stamp: str, show_faces: bool
) -> bytes:
    sources = sources_of(workspace.store, workspace.versions)
    page = (
        _templates()
        .get_template("page.html")
        .render(
            status=status,
            stamp=stamp,
            show_faces=show_faces,
            listed=_LISTED,
            costs={
                name: inspecting.cost_of(each.table) for name, each in sources.items() if each.parts
            },
            model=model and about_model(model, sources, show_faces=show_faces),
            **_about_recordings(workspace, sources, Gallery(sources, show_faces=show_faces)),
        )
    )
    return page.encode(errors="backslashreplace")


def _about_recordings(
    workspace: Workspace, sources: Mapping[str, Source], gallery: Gallery
) -> dict[str, Any]:
    names, remarks = recordings_of(workspace.store)
    pose = sources.get(PEOPLE_TABLE)
    found = inspecting.qualities(pose, names) if pose else {}
    doubtful = inspecting.suspects(found, remarks)
    suspects = [
        {"video": names[recording], "reasons": reasons}
        | {"url": n < _PICTURED and gallery.snapshot(recording, found[recording].length_s / 2)}
        for n, (recording, reasons) in enumerate(doubtful.items())
    ]
    keyframes = sources["keyframes"].parts if "keyframes" in sources else {}
    sound = sorted((names.keys() & keyframes.keys()) - doubtful.keys(), key=names.__getitem__)
    places = np.linspace(0, len(sound) - 1, min(_SHOWCASED, len(sound))).astype(int)
    return {
        "recordings": len(names),
        "length_s": sum(each.length_s for each in found.values()),
        "suspects": suspects,
        "examples": [{"video": names[sound[n]], **gallery.showcase(sound[n])} for n in places],
    }


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": "{:.1%}".format, "bytes": decimal, "duration": _duration}
    return templates
