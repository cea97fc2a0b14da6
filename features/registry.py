"""Finds the extractors: defining one in a module of this package enrols it."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Any

from features.contract import Extractor, TableExtractor


def enrolled(package: str, base: type, key: str) -> dict[str, Any]:
    """The subclasses of `base` in a package's modules, by their own attribute `key`."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    found = {
        vars(member)[key]: member
        for module in modules
        for member in list(vars(importlib.import_module(module.name)).values())
        if inspect.isclass(member) and issubclass(member, base) and key in vars(member)
    }
    return dict(sorted(found.items()))


def _discover() -> dict[str, type[Extractor[Any]]]:
    found = enrolled("features", Extractor, "table")
    order = TopologicalSorter({table: found[table].needs for table in found})
    return {table: found[table] for table in order.static_order()}


EXTRACTORS = _discover()  # each after the tables that it needs


def with_upstream(tables: Iterable[str]) -> list[str]:
    """`tables` and all that they need, in the order in which to compute them."""
    wanted = set(tables)
    for table in reversed(EXTRACTORS):
        if table in wanted:
            wanted.update(EXTRACTORS[table].needs)
    return [table for table in EXTRACTORS if table in wanted]


def needs_video(table: str) -> bool:
    """The others can be had from imported poses."""
    sources = (EXTRACTORS[each] for each in with_upstream([table]) if each != "pose")
    return not all(issubclass(each, TableExtractor) for each in sources)


def is_in_frame_pass(table: str) -> bool:
    """The other tables wait for the keyframe pass, which runs where the GPUs are."""
    return not any(EXTRACTORS[each].wants_gpu for each in with_upstream([table]))
