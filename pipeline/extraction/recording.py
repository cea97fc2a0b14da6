"""Computes and publishes what one recording lacks, a part at a time, on one decode."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import count
from typing import Any

import pyarrow as pa

from features.contract import Extractor, FrameExtractor, Runtime, TableExtractor
from features.registry import EXTRACTORS
from pipeline.extraction.planner import tables_to_compute
from pipeline.extraction.stopwatch import Stopwatch
from pipeline.extraction.streaming import stream
from pipeline.settings import Settings
from pipeline.sources.decoding import Bookmark, Decoder, UnreadableError
from pipeline.sources.inputs import has_changed, open_video
from pipeline.sources.skeletons import provenance, read_parts
from pipeline.versions import recipes, stored_schema
from storage.catalogue import Entry
from storage.tables import Extent, Part, Table


class ChangedError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("changed while it was being read; the next run takes it as a new file")


class RecordingPass:
    """Reused for every recording of a shard."""

    def __init__(self, tables: Mapping[str, Table], settings: Settings, runtime: Runtime) -> None:
        self._tables = tables
        self._settings = settings
        self._runtime = runtime
        self._recipes = recipes(settings)
        self._release = version("motionmill")

    def run(
        self, entry: Entry, held: Mapping[str, Extent], heartbeat: Callable[[float], None]
    ) -> str | None:
        """Returns a remark on the recording, if it deserves one."""
        assert entry.recording
        lacking = tables_to_compute(entry, held)
        runtime = replace(self._runtime, heartbeat=lambda: heartbeat(0))
        decoder = None
        imported = self._imported(entry) if self._settings.imports(lacking[0]) else []
        with ExitStack() as resources:
            for number in count(min(held[table].parts for table in lacking)):
                stored = {t: Part(entry.recording, number, held[t].is_last(number)) for t in held}
                before = {
                    table: self._tables[table].footer(Part(entry.recording, number - 1, False))
                    for table in lacking
                    if 0 < number >= held[table].parts
                }
                due = [table for table in lacking if held[table].parts <= number]
                extractors = {
                    table: self._extractor(table, before.get(table), runtime)
                    for table in due
                    if not self._settings.imports(table)
                }
                streaming = {t: e for t, e in extractors.items() if isinstance(e, FrameExtractor)}
                rows, watch = _PartRows(self._tables, stored), Stopwatch()

                if streaming:
                    if decoder is None:
                        footer = before.get(next(iter(streaming)))
                        decoder = self._decoder(entry, footer, heartbeat, resources)
                    rows.update(stream(decoder.part(), streaming, rows, watch, runtime))
                    last = decoder.finished
                    span = {"end_s": decoder.end_s, "bookmark": asdict(decoder.bookmark)}
                    if has_changed(entry):
                        raise ChangedError
                elif self._settings.imports(due[0]):
                    rows["pose"], end_s = imported[number]
                    last, span = number == len(imported) - 1, {"end_s": end_s}
                    notes = provenance(self._settings.skeletons) | span | {"carry": None}
                    self._publish("pose", Part(entry.recording, number, last), rows["pose"], notes)
                else:
                    upstream = EXTRACTORS[due[0]].needs[0]
                    last = stored[upstream].last
                    span = {"end_s": self._tables[upstream].footer(stored[upstream])["end_s"]}

                for table, extractor in extractors.items():
                    if isinstance(extractor, TableExtractor):
                        with watch.charging(table):
                            rows[table] = extractor.derive({t: rows[t] for t in extractor.needs})
                        heartbeat(0)
                    notes = extractor.provenance | span | {"carry": extractor.carry}
                    notes["took_s"] = round(watch.took_s[table], 4)
                    self._publish(table, Part(entry.recording, number, last), rows[table], notes)
                if last:
                    break
        return decoder.remark if decoder else entry.reason

    def _imported(self, entry: Entry) -> list[tuple[pa.Table, float]]:
        parts = read_parts(entry, self._settings)
        if has_changed(entry):
            raise ChangedError
        return parts

    def _extractor(
        self, table: str, footer: Mapping[str, Any] | None, runtime: Runtime
    ) -> Extractor[Any]:
        carry = footer["carry"] if footer else None
        layout = self._settings.skeletons.pose_layout
        return EXTRACTORS[table](self._settings.of_table(table), carry, runtime, layout)

    def _decoder(
        self,
        entry: Entry,
        footer: Mapping[str, Any] | None,
        heartbeat: Callable[[float], None],
        resources: ExitStack,
    ) -> Decoder:
        decoder = Decoder(
            resources.enter_context(open_video(entry)),
            self._settings.decode,
            after=Bookmark(**footer["bookmark"]) if footer else None,
            threads=self._runtime.threads,
            heartbeat=heartbeat,
        )
        return resources.enter_context(closing(decoder))

    def _publish(self, table: str, part: Part, rows: pa.Table, notes: Mapping[str, Any]) -> None:
        recording = pa.repeat(part.recording, len(rows))
        footer = {"motionmill": self._release, "recipe": self._recipes[table], **notes}
        schema = stored_schema(table, self._settings.skeletons.pose_units)
        self._tables[table].write(part, pa.table([recording, *rows.columns], schema=schema), footer)


class _PartRows(dict[str, pa.Table]):
    """One part of each table: as just computed, or else from the store."""

    def __init__(self, tables: Mapping[str, Table], stored: Mapping[str, Part]) -> None:
        self._tables, self._stored = tables, stored

    def __missing__(self, table: str) -> pa.Table:
        self[table] = self._tables[table].read(self._stored[table]).drop_columns("recording")
        return self[table]
