"""Into a store's tables, and out of them."""

from typing import Annotated

from typer import Argument, Option

import motionmill
from motionmill.cli import options
from motionmill.cli.shared import Shared
from motionmill.results import Run


def extract(
    shared: Shared,
    videos: options.Videos,
    only: Annotated[str | None, Option(metavar="TABLE,...", help="And what they need.")] = None,
    profile: options.Profile = None,
    workers: options.Workers = None,
    dry_run: options.DryRun = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", metavar="", help="Try failed files again.")
    ] = False,
    remember: options.Remember = False,
) -> None:
    """Compute whatever the store lacks of VIDEOS."""
    result = motionmill.extract(
        videos,
        only=only,
        profile=profile,
        workers=workers,
        dry_run=dry_run,
        retry_failed=retry_failed,
        remember=remember,
        **shared.arguments,
    )
    shared.finish(Run(result, None), dry_run)


def import_skeletons(
    shared: Shared,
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
    remember: options.Remember = False,
) -> None:
    """Read skeletons that you already have into the table `pose`."""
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
        **shared.arguments,
    )
    shared.finish(Run(result, None))


def export(
    shared: Shared,
    table: Annotated[str, Argument(help="As `status` lists it, or predictions.")],
    out: Annotated[str, Option(metavar="FILE", help=".parquet, .csv, or .pkl for PYSKL.")],
    labels: options.Labels = None,
) -> None:
    """Write one table to one file."""
    rows = motionmill.export(table, out, labels=labels, **shared.arguments)
    shared.tell({"rows": rows, "out": out}, f"Wrote {rows} rows to {out}")


def weights(
    shared: Shared,
    to: Annotated[str | None, Option(metavar="DIR", help="Default: the cache.")] = None,
    profile: options.Profile = None,
) -> None:
    """Fetch and check pretrained weights, so that later runs need no network."""
    files = list(map(str, motionmill.weights(to, profile=profile, **shared.arguments)))
    shared.show({"files": files}, lambda _: print(*files, sep="\n"))
