"""From videos of people to a Parquet feature store and trained activity models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from motionmill._own_packages import claim_own_packages

if TYPE_CHECKING:
    from motionmill.api import demo, evaluate, export, extract, predict, run, status, train, weights
    from motionmill.reader import StoreReader, open_store
    from motionmill.results import Evaluation, Extraction, Run, Status
    from pipeline.errors import UsageError

__all__ = [
    "Evaluation",
    "Extraction",
    "Run",
    "Status",
    "StoreReader",
    "UsageError",
    "demo",
    "evaluate",
    "export",
    "extract",
    "open_store",
    "predict",
    "run",
    "status",
    "train",
    "weights",
]

claim_own_packages()


def __getattr__(name: str) -> Any:
    # On first use, so that importing the package costs a DAG file nothing.
    if name not in __all__:
        raise AttributeError(f"module 'motionmill' has no attribute {name!r}")
    modules = map(import_module, ("motionmill.results", "motionmill.reader", "motionmill.api"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
