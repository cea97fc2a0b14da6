"""Results, for people. Names are always printed as text, never as markup."""

import re
import shlex
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from motionmill.results import (
    Comparison,
    Discovery,
    Evaluation,
    Extraction,
    Removal,
    Run,
    Service,
    Status,
)

_LISTED = 20
_TIMELINE = {"interval_f": "interval F", "frame_f": "frame F", "map_0.5": "mAP at 0.5"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(text: str = "", *, error: bool = False) -> None:
    print(_harmless(text), file=sys.stderr if error else sys.stdout)


def show_run(result: Run, dry_run: bool) -> None:
    show_extraction(result.extraction, dry_run=dry_run)
    if dry_run and result.labels:
        say("A model would be trained, unless the store has this very one, on:")
        _list(f"{count} × {label}" for label, count in result.labels.items())
    if result.evaluation:
        show_evaluation(result.evaluation)
    if result.discovery:
        show_discovery(result.discovery)
    if result.report:
        say(f"Report: {result.report}")


def show_extraction(result: Extraction, *, dry_run: bool = False) -> None:
    for table, change in result.changes.items():
        say(f"{table} has a new version: {change}")
    counts = f"{result.reused} reused, {result.skipped} skipped, {result.failed} failed"
    if dry_run:
        say(f"Would extract {len(result.planned)}; {counts}. Nothing was written.")
        kinds = Counter((each["why"], ", ".join(each["tables"])) for each in result.planned)
        _list(f"{count} × {why}: {tables}" for (why, tables), count in kinds.most_common())
        _list(f"{each['video']}: {each['why']}" for each in result.planned)
    else:
        say(f"{result.done} done, {counts}. Store: {result.store}")
    _reasons("failed", result.failures)
    _reasons("done", result.remarks)
    if result.stranded:
        say(f"{len(result.stranded)} deleted videos cannot be extracted with these settings.")
        say("What was stored of them stays in the tables' earlier versions.")
    _list(f"{count} skipped: {reason}" for reason, count in Counter(result.skips.values()).items())
    _list(f"same bytes: {', '.join(videos)}" for videos in result.duplicates)
    if result.experiment and not dry_run:
        say("The store keeps its own settings. To read these tables, give the same settings again;")
        say("to make them the store's own, add --remember.")


def show_evaluation(result: Evaluation) -> None:
    _reasons("left out", result.left_out)
    _list(f"no label for {video}" for video in result.unlabelled)
    _reasons("nobody found in", dict.fromkeys(result.nobody_in, "not trained on; wrong if tested"))
    if result.lacks:
        say(f"The model lacks inputs whose tables were not extracted: {', '.join(result.lacks)}")
    if result.tested_on == "cross_validation":
        unit = f"{len(result.subjects)} subjects" if result.subjects else "recordings"
        how = f"{len(result.fold_accuracies)} folds over {unit}"
    elif result.subjects:
        unseen = "" if result.protocol == "cross-view" else " that it never saw"
        how = f"subjects{unseen}: {', '.join(result.subjects[:_LISTED])}"
    else:
        how = "no subjects were named, so a person may be in both training and test"
    say(f"Model {result.model}, tested on {result.samples} samples ({how})")
    say(
        f"Accuracy {result.accuracy:.1%}   macro precision {result.macro_precision:.1%}   "
        f"recall {result.macro_recall:.1%}   F1 {result.macro_f1:.1%}   "
        f"AUC {_figure(result.macro_auc)}"
    )
    if folds := result.fold_accuracies:
        each = ", ".join(f"{accuracy:.1%}" for accuracy in folds)
        say(f"Folds {each}: mean {statistics.mean(folds):.1%} ± {statistics.stdev(folds):.1%}")
    if result.val_accuracy is not None:
        say(f"Validation accuracy {result.val_accuracy:.1%}")
    if result.timeline:
        each = "   ".join(f"{name} {result.timeline[key]:.3f}" for key, name in _TIMELINE.items())
        say(f"On whole recordings: {each}")
    _say_if_unused(result)
    if len(result.by_subject) > 1:
        ranked = sorted(result.by_subject.items(), key=lambda each: each[1]["accuracy"])
        worst = ", ".join(f"{name} {own['accuracy']:.0%}" for name, own in ranked[:_LISTED])
        say(f"Subjects, from the worst: {worst}")
    numbers = range(1, len(result.classes) + 1)
    show_table(
        ["true \\ predicted", *map(str, numbers), "F1"],
        (
            [f"{number} {label}", *(count or "·" for count in counts), f"{own['f1']:.0%}"]
            for number, (label, own), counts in zip(
                numbers, result.by_class.items(), result.confusion, strict=True
            )
        ),
    )


def show_comparison(result: Comparison) -> None:
    _reasons("left out", result.left_out)
    over_time = _TIMELINE if result.rows[0].timeline else {}
    show_table(
        ["", "samples", "accuracy", "± 95%", "macro F1", "AUC", "t", "p", *over_time.values()],
        (
            [
                *(row.name, row.samples),
                *(_figure(each, ".1%") for each in (row.accuracy, row.margin_95, row.macro_f1)),
                *map(_figure, (row.macro_auc, row.t, row.p)),
                *(_figure((row.timeline or {}).get(key)) for key in over_time),
            ]
            for row in result.rows
        ),
    )
    if (count := len(result.rows[0].accuracies)) > 1:
        say(f"Intervals, and paired tests against the first row, are over {count} {result.over}.")


def show_discovery(result: Discovery) -> None:
    if result.extraction:
        show_extraction(result.extraction)
    say(f"Model {result.model}: zones {len(result.zones)}, activities {len(result.activities)}")
    centres = {(zone["camera"], zone["zone"]): zone["centre"] for zone in result.zones}
    show_table(
        ["activity", "label", "at (px or m)", "visits", "mean", "example"],
        (
            [
                *(each["name"], "" if each["label"] == each["name"] else each["label"]),
                "{:g}, {:g}".format(*centres[each["camera"], each["zone"]]),
                *(each["visits"], f"{each['mean_s']:.0f} s"),
                "{video}, {start_s:.0f} to {end_s:.0f} s".format(**each["example"]),
            ]
            for each in result.activities
        ),
    )
    if unnamed := [each["name"] for each in result.activities if each["label"] == each["name"]]:
        example = shlex.quote(f"{unnamed[0]}=LABEL")
        say(f"To name one: motionmill discover --name {example}")
    _say_if_unused(result)


def _say_if_unused(result: Evaluation | Discovery) -> None:
    if not result.current:
        say(f"It is not in service. Name it with --model, or: motionmill promote {result.model}")


def show_status(status: Status) -> None:
    say(f"Store {status.store}")
    say(f"Files: {', '.join(f'{n} {state}' for state, n in status.files.items()) or 'none'}")
    _list(f"{each['status']} {each['video']}: {each['reason']}" for each in status.problems)
    _list(f"same bytes: {', '.join(videos)}" for videos in status.duplicates)
    say("Tables:")
    for name, table in status.tables.items():
        say(f"  {name:<14} {table['recordings']:>6} recordings  {table['path']}")
    say("Models:" if status.models else "Models: none")
    for model in status.models:
        mark, accuracy = "  (current)" * model["current"], _figure(model["accuracy"], ".1%")
        say(f"  {model['model']}  {model['created'][:19]}  accuracy {accuracy}{mark}")
    if status.service:
        show_service(Service(**status.service))


def show_removal(result: Removal) -> None:
    _list(f"forget {video}" for video in result.videos)
    if result.items:
        rows = ([i["what"], i["why"], i["files"], decimal(i["size_bytes"])] for i in result.items)
        show_table(["what", "why", "files", "size"], rows)
    say(f"{result.files} files to remove, {decimal(result.size_bytes)}.")
    if result.models:
        say(f"Models trained or tested on them keep their names: {', '.join(result.models)}")
        say("Train again, then remove each with: motionmill prune --model NAME")


def show_service(service: Service) -> None:
    say(f"In service: {service.model} ({service.time}: {service.reason})")


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(Text(_harmless("" if cell is None else str(cell))) for cell in row))
    Console(width=10_000).print(table)  # never squeezed: a cut number is a wrong number


def _figure(value: float | None, form: str = ".3f") -> str:
    return "·" if value is None else format(value, form)


def _reasons(what: str, reasons: Mapping[str, str]) -> None:
    _list(f"{what} {video}: {reason}" for video, reason in reasons.items())


def _list(lines: Iterator[str]) -> None:
    for line in islice(lines, _LISTED):
        say(f"  {line}")
    if rest := sum(1 for _ in lines):
        say(f"  and {rest} more; --json lists all")


def _harmless(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
