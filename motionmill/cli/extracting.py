"""Into a store's tables, and out of them."""

from typing import Annotated

from typer import Argument, Option

import motionmill
from motionmill.cli.common import (
    Config,
    DryRun,
    Json,
    Labels,
    Profile,
    Remember,
    Set,
    Store,
    Videos,
    Workers,
    finish_run,
    print_json,
    shared_options,
)
from motionmill.results import Run
from motionmill.terminal import (
    say,
)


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
    with shared_options(store, config, set_, as_json) as shared:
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
    finish_run(Run(result, None), as_json, dry_run)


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
    with shared_options(store, config, set_, as_json) as shared:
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
    finish_run(Run(result, None), as_json)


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
    with shared_options(store, config, set_, as_json) as shared:
        rows = motionmill.export(table, out, labels=labels, **shared)
    print_json({"rows": rows, "out": out}) if as_json else say(f"Wrote {rows} rows to {out}")


def weights(
    to: Annotated[str | None, Option(metavar="DIR", help="Default: the cache.")] = None,
    profile: Profile = None,
    store: Store = None,
    config: Config = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Fetch and check pretrained weights, so that later runs need no network."""
    with shared_options(store, config, set_, as_json) as shared:
        files = list(map(str, motionmill.weights(to, profile=profile, **shared)))
    print_json({"files": files}) if as_json else print(*files, sep="\n")
