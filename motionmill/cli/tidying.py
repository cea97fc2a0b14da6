"""Removing things from a store."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

import motionmill
from motionmill import terminal
from motionmill.cli import options
from motionmill.cli.shared import Shared
from motionmill.results import Removal


def prune(
    shared: Shared,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also remove this model.")
    ] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> None:
    """Remove stale table versions and leftovers, after showing them."""
    _remove(partial(motionmill.prune, models=model or ()), shared, yes, dry_run)


def forget(
    shared: Shared,
    videos: Annotated[
        list[str] | None, Argument(metavar="VIDEOS", help="As the store names them.")
    ] = None,
    subject: Annotated[
        list[str] | None, Option(metavar="NAME", help="All recordings of this person.")
    ] = None,
    labels: Annotated[str | None, Option(metavar="FILE", help="That say who is where.")] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> None:
    """Erase recordings from the store for good, after showing what would go."""
    asked = partial(motionmill.forget, videos or (), subjects=subject or (), labels=labels)
    _remove(asked, shared, yes, dry_run)


def _remove(remove: Callable[..., Removal], shared: Shared, yes: bool, dry_run: bool) -> None:
    def ask(listed: Removal) -> bool:
        if not shared.as_json:
            terminal.show_removal(listed)
        if dry_run or yes or not (listed.files or listed.videos):
            return not dry_run
        with suppress(typer.Abort):  # nobody is there to answer
            return not shared.as_json and typer.confirm("Remove this for good?", err=True)
        return False

    result = remove(yes=ask, **shared.arguments)
    kept = "Nothing was removed. --yes removes it without asking."
    shared.tell(vars(result), f"Removed {result.files} files." if result.done else kept)
    raise typer.Exit(0 if result.done or dry_run else 2)
