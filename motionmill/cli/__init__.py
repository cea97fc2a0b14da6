"""The command line: each command calls the API function of its name."""

import gc
import sys
from importlib.metadata import version
from typing import Annotated

import typer
from typer import Option

from motionmill.cli import extracting, jobs, learning, showing, tidying
from motionmill.cli.shared import Command, with_shared_options
from motionmill.terminal import say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Command]] = {
    "Whole jobs": [jobs.run, jobs.demo, jobs.airflow],
    "Features": [
        extracting.extract,
        extracting.import_skeletons,
        extracting.export,
        extracting.weights,
    ],
    "Models": [
        learning.train,
        learning.compare,
        learning.discover,
        learning.evaluate,
        learning.predict,
        learning.promote,
        learning.rollback,
    ],
    "Looking": [showing.status, showing.report, showing.overlay],
    "Removing": [tidying.prune, tidying.forget],
}
for panel, commands in _PANELS.items():
    for command in commands:
        register = app.command(command.__name__.removesuffix("_skeletons"), rich_help_panel=panel)
        register(with_shared_options(command, winds_down=command is jobs.airflow))


def _print_version(asked: bool) -> None:
    if asked:
        say(f"motionmill {version('motionmill')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """From videos of people to a Parquet feature store and trained activity models."""
    gc.set_threshold(50_000)  # collecting during imports is a tenth of a short command
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
