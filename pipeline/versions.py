"""A table's version is the digest of its recipe: all that decides its rows."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pyarrow as pa

from features.contract import FrameExtractor
from features.imported import READER_VERSION
from features.pose import pose_schema
from features.registry import EXTRACTORS
from pipeline.errors import UsageError, some
from pipeline.settings import Settings
from pipeline.sources.decoding import DECODER_VERSION
from storage.files import digest


def recipes(settings: Settings) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for table, extractor in EXTRACTORS.items():
        if not settings.can_compute(table):
            continue
        if settings.imports(table):
            found[table] = _imported_recipe(settings)
            continue
        options = settings.of_table(table)
        found[table] = {
            table: options.recipe(),
            "code": extractor.code_version,
            "columns": digest(extractor.schema.names),
            "weights": {each.name: each.identity for each in extractor.weights_for(options)},
            "upstream": {needed: digest(found[needed]) for needed in extractor.needs},
        }
        if issubclass(extractor, FrameExtractor):
            found[table]["decode"] = settings.decode.model_dump() | {"code": DECODER_VERSION}
    return found


def _imported_recipe(settings: Settings) -> dict[str, Any]:
    return {
        "pose": settings.skeletons.recipe() | {"max_gap_s": settings.max_gap_s},
        "code": READER_VERSION,
        "columns": digest(pose_schema(settings.skeletons.pose_units).names),
        "weights": {},
        "upstream": {},
        "decode": {"part_s": settings.decode.part_s},
    }


def versions(settings: Settings) -> dict[str, str]:
    return {table: digest(recipe) for table, recipe in recipes(settings).items()}


@cache
def stored_schema(table: str, pose_units: str = "px") -> pa.Schema:
    """The extractor's columns after `recording`, without the notes that the docs are made from."""
    schema = pose_schema(pose_units) if table == "pose" else EXTRACTORS[table].schema
    columns = (field.remove_metadata() for field in schema)
    return pa.schema([("recording", pa.string()), *columns])


def require_versions(settings: Settings, frozen: Mapping[str, str]) -> None:
    """Refuse to write under a version that this code would fill with other rows."""
    ours = versions(settings)
    if other := [table for table, version in frozen.items() if ours.get(table) != version]:
        raise UsageError(
            f"This motionmill computes {some(other)} differently from the one that made the plan. "
            "Install the same release on every machine."
        )
