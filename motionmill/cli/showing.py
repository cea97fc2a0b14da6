"""What a store holds."""

from typing import Annotated

from typer import Argument, Option

import motionmill
from motionmill import terminal
from motionmill.cli import options
from motionmill.cli.shared import Shared


def status(shared: Shared) -> None:
    """Show what the store holds, and which files failed and why."""
    result = motionmill.status(**shared.arguments)
    shared.show(result, terminal.show_status)


def report(
    shared: Shared,
    out: Annotated[str | None, Option(metavar="FILE", help="Default: in the store.")] = None,
    model: options.Trained = None,
    show_faces: options.ShowFaces = False,
) -> None:
    """Write an HTML page on the store's recordings and its model."""
    written = motionmill.report(out, model=model, show_faces=show_faces, **shared.arguments)
    shared.tell({"report": written}, f"Report: {written}")


def overlay(
    shared: Shared,
    video: Annotated[str, Argument(help="One video file. It is extracted if need be.")],
    out: Annotated[str, Option(metavar="FILE", help="A new .mp4 file.")],
    model: options.Trained = None,
    show_faces: options.ShowFaces = False,
) -> None:
    """Write a video with its skeletons, tracks and labels drawn on."""
    written = motionmill.overlay(video, out, model=model, show_faces=show_faces, **shared.arguments)
    shared.tell({"out": written}, f"Wrote {written}")
