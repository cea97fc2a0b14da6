"""The command line: each command calls the API function of its name."""

import json
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer import Argument, Option

import motionmill
from motionmill.interrupts import stopping_promptly
from motionmill.results import Removal, Run
from motionmill.terminal import (
    say,
    show_comparison,
    show_discovery,
    show_evaluation,
    show_extraction,
    show_removal,
    show_service,
    show_status,
    show_table,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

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
_KINDS = "auto, bilstm, stgcn, mafnet, scenet3d, trajectories or discovery"
Trained = Annotated[str | None, Option(help="As `status` lists it. Default: the current one.")]


def _print_version(asked: bool) -> None:
    if asked:
        say(f"motionmill {version('motionmill')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """From videos of people to a Parquet feature store and trained activity models."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


@app.command()
def demo(
    folder: Annotated[str, Argument(metavar="[DIR]")] = "motionmill-demo",
    store: Annotated[str | None, Option(help="Default: DIR/store.")] = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Render synthetic clips, train on some actors and test on others; discover a room."""
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.demo(folder, **shared)
    if not as_json:
        say(f"The clips in {folder} are synthetic. This score says nothing about real footage.")
    _finish_run(result, as_json, synthetic=True)


@app.command()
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
    with _shared(store, config, set_, as_json) as shared:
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
    _finish_run(result, as_json, dry_run)


@app.command()
def extract(
    videos: Videos,
    only: Annotated[str | None, Option(metavar="TABLE,...", help="And what they need.")] = None,
    profile: Profile = None,
    workers: Workers = None,
    dry_run: DryRun = False,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try failed files again.")] = False,
    remember: Remember = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Compute whatever the store lacks of VIDEOS."""
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.extract(
            videos,
            only=only,
            profile=profile,
            workers=workers,
            dry_run=dry_run,
            retry_failed=retry_failed,
            remember=remember,
            **shared,
        )
    _finish_run(Run(result, None), as_json, dry_run)


@app.command("import")
def import_skeletons(
    path: Annotated[str, Argument(help="A skeleton file, a folder of them, or a URL.")],
    format: Annotated[
        str | None, Option(help="utd, nucla, ntu, utkinect, openpose or npz. Default: by name.")
    ] = None,
    layout: Annotated[str | None, Option(help="Of the joints in .npz files: coco-17, ...")] = None,
    fps: Annotated[float | None, Option(help="Frame rate, for files without times.")] = None,
    units: Annotated[str | None, Option(metavar="px|m", help="Of .npz files. Default: px.")] = None,
    axes: Annotated[str | None, Option(help="Of .npz files; y,x,score for MoveNet.")] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Of the picture, for coordinates from 0 to 1.")
    ] = None,
    write_labels: Annotated[
        str | None, Option(metavar="FILE", help="Write the labels that the files' names hold.")
    ] = None,
    remember: Remember = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Read skeletons that you already have into the table `pose`."""
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.import_skeletons(
            path,
            format=format,
            layout=layout,
            fps=fps,
            units=units,
            axes=axes,
            size=size,
            write_labels=write_labels,
            remember=remember,
            **shared,
        )
    _finish_run(Run(result, None), as_json)


@app.command()
def train(
    labels: LabelsToLearn,
    model: Annotated[str | None, Option(help=f"The kind of model: {_KINDS}.")] = None,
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
    with _shared(store, config, set_, as_json) as shared:
        shared |= {"folds": folds, "protocol": protocol, "test": test, "videos": videos}
        result = motionmill.train(labels, model=model, seed=seed, **shared)
    _print_json(asdict(result)) if as_json else show_evaluation(result)


@app.command()
def compare(
    labels: LabelsToLearn,
    models: Annotated[str, Option(metavar="KIND,...", help=f"Any of {_KINDS}.")] = "",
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
    with _shared(store, config, set_, as_json) as shared:
        shared |= {"folds": folds, "protocol": protocol, "test": test, "videos": videos}
        result = motionmill.compare(
            labels, models=models, ablations=ablations, seeds=seeds, **shared
        )
    _print_json(asdict(result)) if as_json else show_comparison(result)


@app.command()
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
    with _shared(store, config, set_, as_json) as shared:
        names = _pairs(name, "--name takes ACTIVITY=LABEL")
        result = motionmill.discover(videos, labels, names=names, model=model, **shared)
    _print_json(asdict(result)) if as_json else show_discovery(result)
    raise typer.Exit(1 if result.extraction and result.extraction.failed else 0)


@app.command()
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
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.evaluate(labels, model=model, videos=videos, **shared)
    _print_json(asdict(result)) if as_json else show_evaluation(result)


@app.command()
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
    with _shared(store, config, set_, as_json) as shared, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No prediction for")
        frame = motionmill.predict(videos, out=out, model=model, **shared)
    rows = json.loads(frame.to_json(orient="records"))
    if as_json:
        _print_json({**frame.attrs, "predictions": rows})
    elif out:
        say(f"Wrote {len(rows)} rows to {out}")
    else:
        show_table(list(frame.columns), (list(row.values()) for row in rows))
    for video, reason in frame.attrs["failures"].items():
        say(f"failed {video}: {reason}", error=True)
    raise typer.Exit(1 if frame.attrs["failures"] else 0)


@app.command()
def promote(
    model: Annotated[str, Argument(help="As `status` lists it.")],
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Put a model into service."""
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.promote(model, **shared)
    _print_json(asdict(result)) if as_json else show_service(result)


@app.command()
def rollback(
    store: Store = None, config: Config = None, set_: Set = None, as_json: Json = False
) -> None:
    """Put back the model that was in service before this one."""
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.rollback(**shared)
    _print_json(asdict(result)) if as_json else show_service(result)


@app.command()
def export(
    table: str,
    out: Annotated[str, Option(metavar="FILE", help=".parquet, .csv, or .pkl for PYSKL.")],
    labels: Labels = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write one table to one file."""
    with _shared(store, config, set_, as_json) as shared:
        rows = motionmill.export(table, out, labels=labels, **shared)
    _print_json({"rows": rows, "out": out}) if as_json else say(f"Wrote {rows} rows to {out}")


@app.command()
def status(
    store: Store = None, config: Config = None, set_: Set = None, as_json: Json = False
) -> None:
    """Show what the store holds, and which files failed and why."""
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.status(**shared)
    _print_json(asdict(result)) if as_json else show_status(result)


@app.command()
def report(
    out: Annotated[str | None, Option(metavar="FILE", help="Default: in the store.")] = None,
    model: Trained = None,
    show_faces: ShowFaces = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write an HTML page on the store's recordings and its model."""
    with _shared(store, config, set_, as_json) as shared:
        written = motionmill.report(out, model=model, show_faces=show_faces, **shared)
    _print_json({"report": written}) if as_json else say(f"Report: {written}")


@app.command()
def overlay(
    video: str,
    out: Annotated[str, Option(metavar="FILE", help="A new .mp4 file.")],
    model: Trained = None,
    show_faces: ShowFaces = False,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write a video with its skeletons, tracks and labels drawn on."""
    with _shared(store, config, set_, as_json) as shared:
        written = motionmill.overlay(video, out, model=model, show_faces=show_faces, **shared)
    _print_json({"out": written}) if as_json else say(f"Wrote {written}")


@app.command()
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
    with _shared(store, config, set_, as_json) as shared:
        result = motionmill.prune(models=model or (), yes=_consent(yes, dry_run, as_json), **shared)
    _finish_removal(result, dry_run, as_json)


@app.command()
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
    with _shared(store, config, set_, as_json) as shared:
        shared |= {"labels": labels, "yes": _consent(yes, dry_run, as_json)}
        result = motionmill.forget(videos or (), subjects=subject or (), **shared)
    _finish_removal(result, dry_run, as_json)


@app.command()
def weights(
    to: Annotated[str | None, Option(metavar="DIR", help="Default: the cache.")] = None,
    profile: Profile = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Fetch and check pretrained weights, so that later runs need no network."""
    with _shared(store, config, set_, as_json) as shared:
        files = list(map(str, motionmill.weights(to, profile=profile, **shared)))
    _print_json({"files": files}) if as_json else print(*files, sep="\n")


@app.command()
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
        _shared(store, config, set_, as_json, winds_down=True) as shared,
        suppress(KeyboardInterrupt),
    ):
        say("Starting Airflow", error=True)
        options: dict[str, Any] = {"port": port, "home": home, "schedule": schedule}
        with motionmill.airflow(videos, labels, **options, **shared) as running:
            shown = {key: getattr(running, key) for key in ("url", "user", "home")}
            if as_json:
                _print_json(shown)
            else:
                # Not into a log.
                password = running.password if sys.stdout.isatty() else f"in {home}/passwords.json"
                say(f"Airflow is at {running.url}. Sign in as admin; the password is {password}")
            sys.stdout.flush()
            running.wait()


@contextmanager
def _shared(
    store: str | None,
    config: str | None,
    pairs: list[str] | None,
    as_json: bool,
    *,
    winds_down: bool = False,
) -> Iterator[dict[str, Any]]:
    """The arguments that all API functions take. Turns their usage errors into exit status 2."""
    try:
        settings = _pairs(pairs, "--set takes KEY=VALUE")
        with nullcontext() if winds_down else stopping_promptly():
            yield {"store": store, "config": config, "settings": settings}
    except motionmill.UsageError as error:
        say(f"Error: {error}", error=True)
        if as_json:
            _print_json({"error": str(error)})
        sys.exit(2)


def _pairs(given: list[str] | None, form: str) -> dict[str, str]:
    found = {}
    for pair in given or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise motionmill.UsageError(f"{form}, not {pair!r}.")
        found[key.strip()] = value.strip()
    return found


def _finish_run(result: Run, as_json: bool, dry_run: bool = False, **extra: Any) -> None:
    if as_json:
        scores = asdict(result.evaluation) if result.evaluation else {}
        room = {"discovery": asdict(result.discovery)} if result.discovery else {}
        _print_json(asdict(result.extraction) | scores | room | {"report": result.report} | extra)
    else:
        show_extraction(result.extraction, dry_run=dry_run)
        if result.evaluation:
            show_evaluation(result.evaluation)
        if result.discovery:
            show_discovery(result.discovery)
        if result.report:
            say(f"Report: {result.report}")
    raise typer.Exit(1 if result.extraction.failed and not dry_run else 0)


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
        _print_json(asdict(result))
    elif result.done:
        say(f"Removed {result.files} files.")
    else:
        say("Nothing was removed. --yes removes it without asking.")
    raise typer.Exit(0 if result.done or dry_run else 2)


def _print_json(value: Any) -> None:
    print(json.dumps(value))
