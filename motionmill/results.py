"""What the API returns. `--json` prints the same fields."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import motionmill

if TYPE_CHECKING:
    from pipeline.learning.model import Model
    from pipeline.learning.samples import Matched


@dataclass(frozen=True)
class Extraction:
    """Counts are of files. In a dry run, `done` is 0 and `planned` lists the work."""

    store: str
    done: int
    reused: int
    skipped: int
    failed: int
    failures: dict[str, str]  # video → reason
    skips: dict[str, str]
    remarks: dict[str, str]  # on videos that are done, but had damaged frames or gaps
    stranded: list[str]  # deleted videos, which these settings' tables will lack
    duplicates: list[list[str]]  # videos with the same bytes
    changes: dict[str, str]  # table → how its version differs from the store's own
    experiment: bool  # the store keeps other settings than these
    planned: list[dict[str, Any]] = field(default_factory=list)  # video, tables, why


@dataclass(frozen=True)
class Evaluation:
    """Scores on samples that the model, or under cross-validation each fold's model, never saw."""

    model: str
    current: bool  # whether `predict` uses it by default
    tested_on: str  # "test" or "cross_validation"
    protocol: str
    samples: int
    subjects: list[str]
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    macro_auc: float | None  # None if only one class was tested
    by_class: dict[str, dict[str, float]]  # samples, precision, recall, f1
    by_subject: dict[str, dict[str, float]]  # samples, accuracy
    roc: dict[str, dict[str, Any]]  # of each class: auc, false_positive_rate, true_positive_rate
    classes: list[str]
    confusion: list[list[int]]  # rows are true classes, columns predicted ones
    unanswered: int  # nobody was found; counted as wrong
    timeline: dict[str, Any] | None  # scores on whole recordings, if they are labelled by intervals
    val_accuracy: float | None
    fold_accuracies: list[float]
    nobody_in: list[str]
    lacks: list[str]  # inputs of the model whose tables were not extracted
    left_out: dict[str, str]  # video → reason
    unlabelled: list[str]  # extracted videos beside the labelled ones

    @classmethod
    def of(
        cls, model: "Model", matched: "Matched | None" = None, scores: dict[str, Any] | None = None
    ) -> "Evaluation":
        scores = scores or model.folder.read("scores.json")
        if (tested_on := "test" if "test" in scores else "cross_validation") not in scores:
            raise motionmill.UsageError(
                f"{model.name} has no test part. Give labels of other recordings."
            )
        return cls(
            model=model.name,
            current=model.name == model.store.models.current_name(),
            tested_on=tested_on,
            protocol=model.options.protocol,
            **scores[tested_on],
            val_accuracy=scores.get("val", {}).get("accuracy"),
            fold_accuracies=[fold["accuracy"] for fold in scores.get("folds", [])],
            nobody_in=scores["nobody_in"],
            lacks=model.lacks(),
            left_out=matched.left_out if matched else {},
            unlabelled=matched.unlabelled if matched else [],
        )


@dataclass(frozen=True)
class Compared:
    """Scores are means over the seeds, of all tested samples together."""

    name: str
    samples: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    macro_auc: float
    accuracies: list[float]  # of each seed or fold
    margin_95: float | None  # their mean's 95% interval is this wide on each side
    t: float | None  # of a paired test against the first row
    p: float | None
    timeline: dict[str, float] | None


@dataclass(frozen=True)
class Comparison:
    over: str  # what `accuracies` are of: "seeds", or with one seed "folds"
    rows: list[Compared]
    left_out: dict[str, str]  # video → reason


@dataclass(frozen=True)
class Discovery:
    model: str
    current: bool
    zones: list[dict[str, Any]]  # camera, zone, centre
    activities: list[dict[str, Any]]  # name, label, camera, zone, visits, mean_s, example
    extraction: Extraction | None = None  # if videos were named


@dataclass(frozen=True)
class Run:
    extraction: Extraction
    evaluation: Evaluation | None  # None without labels, and in a dry run
    report: str | None = None  # where it is
    discovery: Discovery | None = None  # in the demo's room
    labels: dict[str, int] = field(default_factory=dict)  # label → its samples


@dataclass(frozen=True)
class Service:
    """The model in service, which `predict` and the DAGs use."""

    model: str
    by: str  # "train", "gate" or "hand"
    reason: str
    time: str
    earlier: list[str]  # `rollback` goes to the last of these
    judged: list[str]  # the candidates that came to the gate last


@dataclass(frozen=True)
class Removal:
    """What `prune` or `forget` removed or, unless `done`, would remove."""

    done: bool
    files: int
    size_bytes: int
    items: list[dict[str, Any]]  # what, why, files, size_bytes
    videos: list[str]  # that are forgotten
    models: list[str]  # that saw them


@dataclass(frozen=True)
class Status:
    store: str
    files: dict[str, int]  # status → count
    problems: list[dict[str, Any]]  # video, source, status, reason, attempts
    duplicates: list[list[str]]
    tables: dict[str, dict[str, Any]]  # name → version, recordings, path
    models: list[dict[str, Any]]  # model, created, accuracy, current, path
    service: dict[str, Any] | None  # the fields of `Service`
