"""Making models, scoring them and using them."""

import json
import warnings
from typing import Annotated, Any

import typer
from typer import Argument, Option

import motionmill
from motionmill import terminal
from motionmill.cli import options
from motionmill.cli.shared import Shared, key_values
from motionmill.terminal import say


def train(
    shared: Shared,
    labels: options.LabelsToLearn,
    model: Annotated[str | None, Option(help=f"The kind of model: {options.KINDS}.")] = None,
    folds: options.Folds = None,
    seed: options.Seed = None,
    protocol: options.Protocol = None,
    test: options.Test = None,
    videos: options.Labelled = None,
) -> None:
    """Select features, train a model and score it."""
    split: dict[str, Any] = {"folds": folds, "protocol": protocol, "test": test, "videos": videos}
    result = motionmill.train(labels, model=model, seed=seed, **split, **shared.arguments)
    shared.show(result, terminal.show_evaluation)


def compare(
    shared: Shared,
    labels: options.LabelsToLearn,
    models: Annotated[str, Option(metavar="KIND,...", help=f"Any of {options.KINDS}.")] = "",
    ablations: Annotated[
        bool, Option("--ablations", metavar="", help="Each without each part.")
    ] = False,
    seeds: Annotated[int | None, Option(help="How many. Default: 3, or 1 with folds.")] = None,
    folds: options.Folds = None,
    protocol: options.Protocol = None,
    test: options.Test = None,
    videos: options.Labelled = None,
) -> None:
    """Score several models on the same splits, and test each against the first."""
    split: dict[str, Any] = {"folds": folds, "protocol": protocol, "test": test, "videos": videos}
    result = motionmill.compare(
        labels, models=models, ablations=ablations, seeds=seeds, **split, **shared.arguments
    )
    shared.show(result, terminal.show_comparison)


def discover(
    shared: Shared,
    videos: Annotated[str | None, Argument(help="Default: all that the store holds.")] = None,
    labels: Annotated[str | None, Option(metavar="FILE", help="To name what is found.")] = None,
    name: Annotated[
        list[str] | None, Option(metavar="ACTIVITY=LABEL", help="Name one that was found.")
    ] = None,
    model: Annotated[str | None, Option(help="The discovered model to show or name.")] = None,
) -> None:
    """Find a room's zones and activities, without labels."""
    names = key_values(name, "--name takes ACTIVITY=LABEL")
    result = motionmill.discover(videos, labels, names=names, model=model, **shared.arguments)
    shared.show(result, terminal.show_discovery)
    raise typer.Exit(1 if result.extraction and result.extraction.failed else 0)


def evaluate(
    shared: Shared,
    labels: options.Labels = None,
    videos: Annotated[str | None, Option(help="The labels' videos, to extract first.")] = None,
    model: options.Trained = None,
) -> None:
    """Show a model's scores, or score it on other labels."""
    result = motionmill.evaluate(labels, model=model, videos=videos, **shared.arguments)
    shared.show(result, terminal.show_evaluation)


def predict(
    shared: Shared,
    videos: options.Videos,
    out: Annotated[
        str | None, Option(metavar="FILE", help=".csv, .parquet, or .vtt subtitles.")
    ] = None,
    model: options.Trained = None,
) -> None:
    """Label new videos: a timeline for each person."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No prediction for")
        frame = motionmill.predict(videos, out=out, model=model, **shared.arguments)
    rows = json.loads(frame.to_json(orient="records"))
    model, failures = frame.attrs["model"], frame.attrs["failures"]
    if shared.as_json or out:
        fields = {"model": model, "failures": failures, "predictions": rows}
        shared.tell(fields, f"Wrote {len(rows)} rows to {out}")
    else:
        terminal.show_table(list(frame.columns), (list(row.values()) for row in rows))
    for video, reason in failures.items():
        say(f"failed {video}: {reason}", error=True)
    raise typer.Exit(1 if failures else 0)


def promote(shared: Shared, model: Annotated[str, Argument(help="As `status` lists it.")]) -> None:
    """Put a model into service."""
    result = motionmill.promote(model, **shared.arguments)
    shared.show(result, terminal.show_service)


def rollback(shared: Shared) -> None:
    """Put back the model that was in service before this one."""
    result = motionmill.rollback(**shared.arguments)
    shared.show(result, terminal.show_service)
