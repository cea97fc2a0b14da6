"""One version of one table: an immutable Parquet file for each part of each recording."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from storage.files import File, Folder, digest

_FOOTER_KEY = b"motionmill"
_ONLY_PART = "-00000-last.parquet"
_PART_NAME = re.compile(r"([0-9a-f]+)-(\d+)(-last)?\.parquet")
# Parquet widens these to 32 bits, unless a dictionary packs them.
_LISTS_OF_NARROW_INTEGERS = [pa.list_(kind) for kind in (pa.uint8(), pa.int8(), pa.int16())]
_WIDE = 100  # columns. They hold floats, on which a codec spends most of the time for nothing


class Extent(NamedTuple):
    """How much of a recording a table holds: its first `parts` parts, which may be all."""

    parts: int = 0
    complete: bool = False

    def is_last(self, part: int) -> bool:
        return self.complete and part == self.parts - 1


class Part(NamedTuple):
    """Names a file. The last part says so in its name, so a listing tells what is complete."""

    recording: str
    number: int
    last: bool

    @property
    def file_name(self) -> str:
        return f"{self.recording}-{self.number:05d}{'-last' * self.last}.parquet"


class Table:
    def __init__(self, folder: Folder, name: str, version: str) -> None:
        self.name = name
        self.version = version
        self._folder = folder
        self.prefix = f"tables/{name}/{version}"
        self.address = f"{folder.address}/{self.prefix}"

    def declare(self, recipe: Mapping[str, Any], schema: pa.Schema) -> None:
        """Record what this version means, beside its folder so that the folder stays plain."""
        assert digest(recipe) == self.version
        if not self._folder.exists(f"{self.prefix}.json"):
            self._folder.publish_parquet(f"{self.prefix}.schema", schema.empty_table())
            self._folder.publish_json(f"{self.prefix}.json", recipe)

    def is_declared(self) -> bool:
        return self._folder.exists(f"{self.prefix}.json")

    def recipe(self) -> dict[str, Any]:
        return dict(self._folder.read_json(f"{self.prefix}.json"))

    def schema(self) -> pa.Schema:
        return self._folder.read_parquet(f"{self.prefix}.schema").schema

    def extents(self) -> dict[str, Extent]:
        """How far each recording has come, from one listing. A missing part ends the count."""
        names = self._folder.names(self.prefix)
        # Most recordings have one part, and need no parsing.
        whole, cut = Extent(1, True), -len(_ONLY_PART)
        extents = {name[:cut]: whole for name in names if name[cut:] == _ONLY_PART}
        others = (name for name in names if name[cut:] != _ONLY_PART)
        for match in filter(None, map(_PART_NAME.fullmatch, sorted(others))):
            recording, number, last = match.groups()
            if int(number) == extents.get(recording, Extent()).parts:
                extents[recording] = Extent(int(number) + 1, bool(last))
        return extents

    def complete(self) -> dict[str, list[Part]]:
        """The parts of each recording that is here whole."""
        return {
            recording: [Part(recording, n, extent.is_last(n)) for n in range(extent.parts)]
            for recording, extent in self.extents().items()
            if extent.complete
        }

    def files(self) -> dict[str, dict[str, File]]:
        """Of each recording, whole or not."""
        found: dict[str, dict[str, File]] = {}
        for name, file in self._folder.files(self.prefix).items():
            if part := _PART_NAME.fullmatch(name.rpartition("/")[2]):
                found.setdefault(part[1], {})[name] = file
        return found

    def write(self, part: Part, rows: pa.Table, footer: Mapping[str, Any]) -> None:
        narrow = [each.name for each in rows.schema if each.type in _LISTS_OF_NARROW_INTEGERS]
        self._folder.publish_parquet(
            f"{self.prefix}/{part.file_name}",
            rows,
            {_FOOTER_KEY: json.dumps(footer)},
            compression="none" if rows.num_columns > _WIDE else "zstd",
            # On wide tables of short clips, per-column extras would outweigh the data.
            use_dictionary=["recording", *(f"{name}.list.element" for name in narrow)],
            write_statistics=["recording", "time_s"],
        )

    def read(self, part: Part, columns: Sequence[str] | None = None) -> pa.Table:
        rows = self._folder.read_parquet(f"{self.prefix}/{part.file_name}", columns)
        return rows.replace_schema_metadata()

    def footer(self, part: Part) -> dict[str, Any]:
        metadata = self._folder.read_parquet_metadata(f"{self.prefix}/{part.file_name}")
        return dict(json.loads(metadata[_FOOTER_KEY]))
