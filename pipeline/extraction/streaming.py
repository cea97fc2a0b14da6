"""Feeds one part's frames to all the extractors that need them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import pyarrow as pa

from features.contract import Frame, FrameExtractor, Row, Runtime
from pipeline.extraction.stopwatch import Stopwatch
from pipeline.threads import in_background

Extractors = Mapping[str, FrameExtractor[Any]]

_ROWS_IN_BATCH = 256  # Arrow holds rows in a tenth of the memory that dictionaries take


def stream(
    frames: Iterable[Frame],
    extractors: Extractors,
    stored: Mapping[str, pa.Table],
    watch: Stopwatch,
    runtime: Runtime,
) -> dict[str, pa.Table]:
    """Each extractor's rows. `stored` has those of the other tables that they need."""
    needed = {table for each in extractors.values() for table in each.needs}
    replayed = {table: by_frame(stored[table]) for table in needed - set(extractors)}
    batches: dict[str, list[pa.Table]] = {table: [] for table in extractors}
    fresh: dict[str, list[Row]] = {table: [] for table in extractors}

    def set_aside(table: str) -> None:
        batches[table].append(pa.Table.from_pylist(fresh[table], extractors[table].schema))
        fresh[table].clear()

    with _staged(frames, extractors, watch, runtime.threads) as prepared:
        for frame in prepared:
            runtime.heartbeat()  # the decoder may have finished long before
            upstream = {table: rows(frame.index) for table, rows in replayed.items()}
            for table, extractor in extractors.items():
                with watch.charging(table):
                    upstream[table] = extractor.step(frame, upstream)
                fresh[table] += upstream[table]
                if len(fresh[table]) >= _ROWS_IN_BATCH:
                    set_aside(table)
    for table, extractor in extractors.items():
        fresh[table] += extractor.finish()
        set_aside(table)
    return {table: pa.concat_tables(tables) for table, tables in batches.items()}


def by_frame(table: pa.Table) -> Callable[[int], list[Row]]:
    """A frame's rows become Python objects only when asked for: a part may have a great many."""
    frames = table["frame"].to_numpy()
    return lambda frame: list(table[slice(*frames.searchsorted([frame, frame + 1]))].to_pylist())


@contextmanager
def _staged(
    frames: Iterable[Frame], extractors: Extractors, watch: Stopwatch, threads: int
) -> Iterator[Iterable[Frame]]:
    """The frames after each `ahead`. Given spare cores, those and decoding each get a thread."""

    def stage(name: str, made: Iterable[Frame]) -> Iterable[Frame]:
        if threads == 1:
            return watch.each(name, made)
        # Closed before the decoder is, or a thread would be left reading from it.
        coming = stages.enter_context(closing(in_background(watch.each(name, made))))
        return watch.each("waiting", coming)

    with ExitStack() as stages:
        frames = stage("decoding", frames)
        for table, extractor in extractors.items():
            if (passed := extractor.ahead(frames)) is not frames:
                frames = stage(table, passed)
        yield frames
