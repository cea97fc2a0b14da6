"""What a store holds."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import motionmill
from motionmill.cli.common import (
    Config,
    Json,
    Set,
    ShowFaces,
    Store,
    Trained,
    print_json,
    shared_options,
)
from motionmill.terminal import (
    say,
    show_status,
)


def status(
    store: Store = None, config: Config = None, set_: Set = None, as_json: Json = False
) -> None:
    """Show what the store holds, and which files failed and why."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.status(**shared)
    print_json(asdict(result)) if as_json else show_status(result)


def report(
    out: Annotated[str | None, Option(metavar="FILE", help="Default: in the store.")] = None,
    model: Trained = None,
    show_faces: ShowFaces = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write an HTML page on the store's recordings and its model."""
    with shared_options(store, config, set_, as_json) as shared:
        written = motionmill.report(out, model=model, show_faces=show_faces, **shared)
    print_json({"report": written}) if as_json else say(f"Report: {written}")


def overlay(
    video: str,
    out: Annotated[str, Option(metavar="FILE", help="A new .mp4 file.")],
    model: Trained = None,
    show_faces: ShowFaces = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write a video with its skeletons, tracks and labels drawn on."""
    with shared_options(store, config, set_, as_json) as shared:
        written = motionmill.overlay(video, out, model=model, show_faces=show_faces, **shared)
    print_json({"out": written}) if as_json else say(f"Wrote {written}")
