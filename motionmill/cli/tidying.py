"""Removing things from a store."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

import motionmill
from motionmill.cli.common import Config, DryRun, Json, Set, Store, Yes, print_json, shared_options
from motionmill.results import Removal
from motionmill.terminal import (
    say,
    show_removal,
)


def prune(
    model: Annotated[list[str] | None, Option(help="Also remove this model.")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Remove stale table versions and leftovers, after showing them."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.prune(models=model or (), yes=_consent(yes, dry_run, as_json), **shared)
    _finish_removal(result, dry_run, as_json)


def forget(
    videos: Annotated[list[str] | None, Argument(help="As the store names them.")] = None,
    subject: Annotated[list[str] | None, Option(help="All recordings of this person.")] = None,
    labels: Annotated[str | None, Option(metavar="FILE", help="That say who is where.")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Erase recordings from the store for good, after showing what would go."""
    with shared_options(store, config, set_, as_json) as shared:
        shared |= {"labels": labels, "yes": _consent(yes, dry_run, as_json)}
        result = motionmill.forget(videos or (), subjects=subject or (), **shared)
    _finish_removal(result, dry_run, as_json)


def _consent(yes: bool, dry_run: bool, as_json: bool) -> Callable[[Removal], bool]:
    def ask(listed: Removal) -> bool:
        if not as_json:
            show_removal(listed)
        if dry_run or yes or not (listed.files or listed.videos):
            return not dry_run
        with suppress(typer.Abort):  # nobody is there to answer
            return not as_json and typer.confirm("Remove this for good?", err=True)
        return False

    return ask


def _finish_removal(result: Removal, dry_run: bool, as_json: bool) -> None:
    if as_json:
        print_json(asdict(result))
    elif result.done:
        say(f"Removed {result.files} files.")
    else:
        say("Nothing was removed. --yes removes it without asking.")
    raise typer.Exit(0 if result.done or dry_run else 2)
