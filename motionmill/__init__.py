"""From videos of people to a Parquet feature store and trained activity models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from motionmill._own_packages import claim_own_packages

if TYPE_CHECKING:
    from motionmill.api.extracting import export, extract, import_skeletons, weights
    from motionmill.api.jobs import airflow, demo, run
    from motionmill.api.learning import (
        compare,
        discover,
        evaluate,
        predict,
        promote,
        rollback,
        train,
    )
    from motionmill.api.showing import overlay, report
    from motionmill.api.tidying import forget, prune
    from motionmill.live import LiveTimeline
    from motionmill.reader import StoreReader, open_store, status
    from motionmill.results import (
        Compared,
        Comparison,
        Discovery,
        Evaluation,
        Extraction,
        Removal,
        Run,
        Service,
        Status,
    )
    from pipeline.errors import UsageError
    from recognition.encoding import Codebook, FisherVectors
    from recognition.selection import LassoRFE

__all__ = [
    "Codebook",
    "Compared",
    "Comparison",
    "Discovery",
    "Evaluation",
    "Extraction",
    "FisherVectors",
    "LassoRFE",
    "LiveTimeline",
    "Removal",
    "Run",
    "Service",
    "Status",
    "StoreReader",
    "UsageError",
    "airflow",
    "compare",
    "demo",
    "discover",
    "evaluate",
    "export",
    "extract",
    "forget",
    "import_skeletons",
    "open_store",
    "overlay",
    "predict",
    "promote",
    "prune",
    "report",
    "rollback",
    "run",
    "status",
    "train",
    "weights",
]
# Lightest first, since a name is looked for in this order.
_HOMES = (
    "motionmill.results",
    "pipeline.errors",
    "motionmill.reader",
    "motionmill.api.extracting",
    "motionmill.api.learning",
    "motionmill.api.showing",
    "motionmill.api.tidying",
    "motionmill.api.jobs",
    "motionmill.live",
    "recognition.selection",
    "recognition.encoding",
)

claim_own_packages()


def __getattr__(name: str) -> Any:
    # On first use, so that importing the package costs a DAG file nothing.
    if name not in __all__:
        raise AttributeError(f"module 'motionmill' has no attribute {name!r}")
    return next(getattr(home, name) for home in map(import_module, _HOMES) if hasattr(home, name))


def __dir__() -> list[str]:
    return __all__
