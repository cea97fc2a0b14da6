"""Making models, scoring them and using them."""

import json
import warnings
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

import motionmill
from motionmill.cli.common import (
    KINDS,
    Config,
    Folds,
    Json,
    Labelled,
    Labels,
    LabelsToLearn,
    Protocol,
    Seed,
    Set,
    Store,
    Test,
    Trained,
    Videos,
    key_values,
    print_json,
    shared_options,
)
from motionmill.terminal import (
    say,
    show_comparison,
    show_discovery,
    show_evaluation,
    show_service,
    show_table,
)


def train(
    labels: LabelsToLearn,
    model: Annotated[str | None, Option(help=f"The kind of model: {KINDS}.")] = None,
    folds: Folds = None,
    seed: Seed = None,
    protocol: Protocol = None,
    test: Test = None,
    videos: Labelled = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Select features, train a model and score it."""
    with shared_options(store, config, set_, as_json) as shared:
        shared |= {"folds": folds, "protocol": protocol, "test": test, "videos": videos}
        result = motionmill.train(labels, model=model, seed=seed, **shared)
    print_json(asdict(result)) if as_json else show_evaluation(result)


def compare(
    labels: LabelsToLearn,
    models: Annotated[str, Option(metavar="KIND,...", help=f"Any of {KINDS}.")] = "",
    ablations: Annotated[bool, Option("--ablations", help="Each without each part.")] = False,
    seeds: Annotated[int | None, Option(help="How many. Default: 3, or 1 with folds.")] = None,
    folds: Folds = None,
    protocol: Protocol = None,
    test: Test = None,
    videos: Labelled = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Score several models on the same splits, and test each against the first."""
    with shared_options(store, config, set_, as_json) as shared:
        shared |= {"folds": folds, "protocol": protocol, "test": test, "videos": videos}
        result = motionmill.compare(
            labels, models=models, ablations=ablations, seeds=seeds, **shared
        )
    print_json(asdict(result)) if as_json else show_comparison(result)


def discover(
    videos: Annotated[str | None, Argument(help="Default: all that the store holds.")] = None,
    labels: Annotated[str | None, Option(metavar="FILE", help="To name what is found.")] = None,
    name: Annotated[
        list[str] | None, Option(metavar="ACTIVITY=LABEL", help="Name one that was found.")
    ] = None,
    model: Annotated[str | None, Option(help="The discovered model to show or name.")] = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Find a room's zones and activities, without labels."""
    with shared_options(store, config, set_, as_json) as shared:
        names = key_values(name, "--name takes ACTIVITY=LABEL")
        result = motionmill.discover(videos, labels, names=names, model=model, **shared)
    print_json(asdict(result)) if as_json else show_discovery(result)
    raise typer.Exit(1 if result.extraction and result.extraction.failed else 0)


def evaluate(
    labels: Labels = None,
    videos: Annotated[str | None, Option(help="The labels' videos, to extract first.")] = None,
    model: Trained = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Show a model's scores, or score it on other labels."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.evaluate(labels, model=model, videos=videos, **shared)
    print_json(asdict(result)) if as_json else show_evaluation(result)


def predict(
    videos: Videos,
    out: Annotated[
        str | None, Option(metavar="FILE", help=".csv, .parquet, or .vtt subtitles.")
    ] = None,
    model: Trained = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Label new videos: a timeline for each person."""
    with shared_options(store, config, set_, as_json) as shared, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No prediction for")
        frame = motionmill.predict(videos, out=out, model=model, **shared)
    rows = json.loads(frame.to_json(orient="records"))
    if as_json:
        print_json({**frame.attrs, "predictions": rows})
    elif out:
        say(f"Wrote {len(rows)} rows to {out}")
    else:
        show_table(list(frame.columns), (list(row.values()) for row in rows))
    for video, reason in frame.attrs["failures"].items():
        say(f"failed {video}: {reason}", error=True)
    raise typer.Exit(1 if frame.attrs["failures"] else 0)


def promote(
    model: Annotated[str, Argument(help="As `status` lists it.")],
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Put a model into service."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.promote(model, **shared)
    print_json(asdict(result)) if as_json else show_service(result)


def rollback(
    store: Store = None, config: Config = None, set_: Set = None, as_json: Json = False
) -> None:
    """Put back the model that was in service before this one."""
    with shared_options(store, config, set_, as_json) as shared:
        result = motionmill.rollback(**shared)
    print_json(asdict(result)) if as_json else show_service(result)
