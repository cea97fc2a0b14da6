"""What every command does: take the store and settings, print its result, and end on an error."""

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import typer

import motionmill
from motionmill import terminal
from motionmill.cli import options
from motionmill.interrupts import stopping_promptly
from motionmill.results import Run

T = TypeVar("T")
Command = Callable[..., None]


@dataclass(frozen=True)
class Shared:
    arguments: dict[str, Any]  # that all API functions take
    as_json: bool

    def show(self, result: T, for_people: Callable[[T], None]) -> None:
        print(json.dumps(result, default=asdict)) if self.as_json else for_people(result)

    def tell(self, fields: dict[str, Any], text: str) -> None:
        self.show(fields, lambda _: terminal.say(text))

    def finish(self, run: Run, dry_run: bool = False, **extra: Any) -> None:
        fields = vars(run.extraction) | (vars(run.evaluation) if run.evaluation else {})
        fields |= {"discovery": run.discovery} if run.discovery else {}
        self.show(
            fields | {"report": run.report, "labels": run.labels} | extra,
            lambda _: terminal.show_run(run, dry_run),
        )
        raise typer.Exit(1 if run.extraction.failed and not dry_run else 0)


def with_shared_options(command: Command, *, winds_down: bool = False) -> Command:
    """`command` takes a `Shared` first. Unless it `winds_down` by itself, Ctrl-C ends it."""

    def run(
        *,
        store: options.Store = None,
        config: options.Config = None,
        set_: options.Set = None,
        as_json: options.Json = False,
        **own: Any,
    ) -> None:
        try:
            settings = key_values(set_, "--set takes KEY=VALUE")
            shared = Shared({"store": store, "config": config, "settings": settings}, as_json)
            with nullcontext() if winds_down else stopping_promptly():
                command(shared, **own)
        except motionmill.UsageError as error:
            terminal.say(f"Error: {error}", error=True)
            if as_json:
                print(json.dumps({"error": str(error)}))
            sys.exit(2)

    _, *its_own = inspect.signature(command).parameters.values()
    *added, _ = inspect.signature(run).parameters.values()
    vars(run)["__signature__"] = inspect.Signature([*its_own, *added])
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ |= command.__annotations__
    return run


def key_values(given: list[str] | None, form: str) -> dict[str, str]:
    found = {}
    for pair in given or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise motionmill.UsageError(f"{form}, not {pair!r}.")
        found[key.strip()] = value.strip()
    return found
