"""Whole jobs, made of the other commands."""

import signal
import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option

import motionmill
from motionmill.cli.common import (
    Config,
    DryRun,
    Folds,
    Json,
    Labels,
    Profile,
    Seed,
    Set,
    Store,
    Videos,
    Workers,
    finish_run,
    print_json,
    shared_options,
)
from motionmill.terminal import (
    say,
)


def run(
    videos: Videos,
    labels: Labels = None,
    folds: Folds = None,
    seed: Seed = None,
    profile: Profile = None,
    workers: Workers = None,
    dry_run: DryRun = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Extract; given labels, train and evaluate; and write the report."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.run(
            videos,
            labels,
            folds=folds,
            seed=seed,
            profile=profile,
            workers=workers,
            dry_run=dry_run,
            **shared,
        )
    if dry_run and labels and not as_json:
        say("The labels are in order. A model would be trained unless the store has this very one.")
    finish_run(result, as_json, dry_run)


def demo(
    folder: Annotated[str, Argument(metavar="[DIR]")] = "motionmill-demo",
    store: Annotated[str | None, Option(help="Default: DIR/store.")] = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Render synthetic clips, train on some actors and test on others; discover a room."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.demo(folder, **shared)
    if not as_json:
        say(f"The clips in {folder} are synthetic. This score says nothing about real footage.")
    finish_run(result, as_json, synthetic=True)


def airflow(
    videos: Annotated[str | None, Argument(help="Default: $MOTIONMILL_VIDEOS.")] = None,
    labels: Labels = None,
    port: Annotated[int, Option(help="Of the web interface, on 127.0.0.1.")] = 8080,
    home: Annotated[str, Option(help="For Airflow's database and logs.")] = "motionmill-airflow",
    schedule: Annotated[str | None, Option(metavar="CRON", help="Default: @hourly.")] = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Watch VIDEOS with a one-machine Airflow, until Ctrl-C."""
    for sign in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(sign, signal.default_int_handler)
    with (
        shared_options(store, config, set_, as_json, winds_down=True) as shared,
        suppress(KeyboardInterrupt),
    ):
        say("Starting Airflow", error=True)
        options: dict[str, Any] = {"port": port, "home": home, "schedule": schedule}
        with motionmill.airflow(videos, labels, **options, **shared) as running:
            shown = {key: getattr(running, key) for key in ("url", "user", "home")}
            if as_json:
                print_json(shown)
            else:
                # Not into a log.
                password = running.password if sys.stdout.isatty() else f"in {home}/passwords.json"
                say(f"Airflow is at {running.url}. Sign in as admin; the password is {password}")
            sys.stdout.flush()
            running.wait()
