"""Whole jobs, made of the other commands."""

import signal
import sys
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option

import motionmill
from motionmill.cli import options
from motionmill.cli.shared import Shared
from motionmill.terminal import say


def run(
    shared: Shared,
    videos: options.Videos,
    labels: options.Labels = None,
    folds: options.Folds = None,
    seed: options.Seed = None,
    profile: options.Profile = None,
    workers: options.Workers = None,
    dry_run: options.DryRun = False,
) -> None:
    """Extract; given labels, train and evaluate; and write the report."""
    result = motionmill.run(
        videos,
        labels,
        folds=folds,
        seed=seed,
        profile=profile,
        workers=workers,
        dry_run=dry_run,
        **shared.arguments,
    )
    shared.finish(result, dry_run)


def demo(
    shared: Shared, folder: Annotated[str, Argument(metavar="DIR")] = "motionmill-demo"
) -> None:
    """Render synthetic clips, train on some actors and test on others; discover a room.

    The store is DIR/store by default.
    """
    result = motionmill.demo(folder, **shared.arguments)
    if not shared.as_json:
        say(f"The clips in {folder} are synthetic. This score says nothing about real footage.")
    shared.finish(result, synthetic=True)


def airflow(
    shared: Shared,
    videos: Annotated[str | None, Argument(help="Default: $MOTIONMILL_VIDEOS.")] = None,
    labels: options.Labels = None,
    port: Annotated[int, Option(help="Of the web interface, on 127.0.0.1.")] = 8080,
    home: Annotated[str, Option(help="For Airflow's database and logs.")] = "motionmill-airflow",
    schedule: Annotated[str | None, Option(metavar="CRON", help="Default: @hourly.")] = None,
) -> None:
    """Watch VIDEOS with a one-machine Airflow, until Ctrl-C."""
    for sign in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(sign, signal.default_int_handler)
    say("Starting Airflow", error=True)
    where: dict[str, Any] = {"port": port, "home": home, "schedule": schedule}
    with (
        suppress(KeyboardInterrupt),
        motionmill.airflow(videos, labels, **where, **shared.arguments) as running,
    ):
        # Not into a log.
        password = running.password if sys.stdout.isatty() else f"in {home}/passwords.json"
        shared.tell(
            {key: getattr(running, key) for key in ("url", "user", "home")},
            f"Airflow is at {running.url}. Sign in as admin; the password is {password}",
        )
        sys.stdout.flush()
        running.wait()
