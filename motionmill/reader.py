"""Reading a store. It loads no extractor or model, so that it answers at once."""

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING

from motionmill.results import Status
from pipeline.errors import as_usage_errors
from pipeline.output.summary import summarise_store
from pipeline.workspace import Location, Overrides, Workspace

if TYPE_CHECKING:
    import pandas as pd


class StoreReader:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.tables = list(workspace.versions)

    @as_usage_errors()
    def read(
        self,
        table: str,
        *,
        videos: str | Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        start_s: float = 0,
        end_s: float = inf,
        version: str | None = None,
    ) -> "pd.DataFrame":
        """A table's rows, with `video` added, in order of video and time."""
        from pipeline.output.reading import read_table, to_frame  # `status` does without

        rows = read_table(
            self._workspace.store,
            self._workspace.table(table, version),
            videos=[videos] if isinstance(videos, str) else videos,
            columns=columns,
            start_s=start_s,
            end_s=end_s,
        )
        return to_frame(rows.read_all())

    @as_usage_errors()
    def path(self, table: str) -> str:
        """The folder of Parquet files that other programs can read."""
        return self._workspace.table(table).address


@as_usage_errors()
def open_store(
    store: Location | None = None,
    *,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> StoreReader:
    """Open the store's own tables or, given an experiment's settings, that experiment's."""
    return StoreReader(Workspace(store, config, settings))


@as_usage_errors()
def status(
    store: Location | None = None,
    *,
    config: Location | None = None,
    settings: Overrides | None = None,
) -> Status:
    """What a store holds, and what went wrong."""
    return Status(**summarise_store(Workspace(store, config, settings)))
