"""The options and the output that commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Argument, Option

import motionmill
from motionmill.interrupts import stopping_promptly
from motionmill.results import Run
from motionmill.terminal import (
    say,
    show_discovery,
    show_evaluation,
    show_extraction,
)

_LABELS = "CSV or xlsx with video,label; a folder of class folders; or '{subject}_{label}'."

Videos = Annotated[str, Argument(help="A video file, a folder of them, or a URL.")]
Store = Annotated[
    str | None,
    Option(metavar="DIR_OR_URL", help="Default: $MOTIONMILL_STORE, or ./motionmill-store."),
]
Config = Annotated[str | None, Option(metavar="FILE", help="Settings, as TOML.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Labels = Annotated[str | None, Option(metavar="FILE", help=_LABELS)]
Workers = Annotated[int | None, Option(help="Default: one for each core.")]
Profile = Annotated[str | None, Option(help="light, or full with Mask R-CNN and MiDaS.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would run and why; write nothing.")]
Remember = Annotated[bool, Option("--remember", help="Make these the store's settings.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask.")]
ShowFaces = Annotated[bool, Option("--show-faces", help="Do not blur the pictures.")]
Folds = Annotated[int | None, Option(help="Cross-validate, by subject if subjects are known.")]
Seed = Annotated[int | None, Option(help="Of training, folds and the sides of new subjects.")]
Protocol = Annotated[str | None, Option(help="cross-subject, cross-view, loso or repeated.")]
Test = Annotated[str | None, Option(metavar="NAME,...", help="Its test subjects or cameras.")]
LabelsToLearn = Annotated[str, Option(metavar="FILE", help=_LABELS)]
Labelled = Annotated[str | None, Option(help="The extracted folder that the labels mean.")]
KINDS = "auto, bilstm, stgcn, mafnet, scenet3d, trajectories or discovery"
Trained = Annotated[str | None, Option(help="As `status` lists it. Default: the current one.")]


@contextmanager
def shared_options(
    store: str | None,
    config: str | None,
    pairs: list[str] | None,
    as_json: bool,
    *,
    winds_down: bool = False,
) -> Iterator[dict[str, Any]]:
    """The arguments that all API functions take. Turns their usage errors into exit status 2."""
    try:
        settings = key_values(pairs, "--set takes KEY=VALUE")
        with nullcontext() if winds_down else stopping_promptly():
            yield {"store": store, "config": config, "settings": settings}
    except motionmill.UsageError as error:
        say(f"Error: {error}", error=True)
        if as_json:
            print_json({"error": str(error)})
        sys.exit(2)


def key_values(given: list[str] | None, form: str) -> dict[str, str]:
    found = {}
    for pair in given or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise motionmill.UsageError(f"{form}, not {pair!r}.")
        found[key.strip()] = value.strip()
    return found


def finish_run(result: Run, as_json: bool, dry_run: bool = False, **extra: Any) -> None:
    if as_json:
        scores = asdict(result.evaluation) if result.evaluation else {}
        room = {"discovery": asdict(result.discovery)} if result.discovery else {}
        print_json(asdict(result.extraction) | scores | room | {"report": result.report} | extra)
    else:
        show_extraction(result.extraction, dry_run=dry_run)
        if result.evaluation:
            show_evaluation(result.evaluation)
        if result.discovery:
            show_discovery(result.discovery)
        if result.report:
            say(f"Report: {result.report}")
    raise typer.Exit(1 if result.extraction.failed and not dry_run else 0)


def print_json(value: Any) -> None:
    print(json.dumps(value))
