"""Progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress_bars(shown: bool) -> Iterator[Any]:
    """A callback that draws a bar for each stage on stderr."""
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    bars = Progress(
        "{task.description:<26}", *columns, console=Console(stderr=True), redirect_stdout=False
    )
    tasks: dict[str, TaskID] = {}

    def update(stage: str, done: float, total: float) -> None:
        if shown:
            if stage not in tasks:
                bars.start()
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

    try:
        yield update
    except KeyboardInterrupt:
        # Leave one line, which says that it stopped.
        bars.live.transient, bars.console.quiet = True, not bars.console.is_terminal
        raise
    finally:
        if tasks:
            bars.stop()
