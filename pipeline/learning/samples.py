"""Joins labels to recordings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from pipeline.errors import UsageError, some
from pipeline.labels import Label
from pipeline.learning.naming import find_files
from pipeline.sources.inputs import InputOptions
from recognition.timelines import Span
from storage.catalogue import Entry


class Sample(NamedTuple):
    recording: str
    start_s: float
    end_s: float
    track: int | None  # None for the person who is there, and moves, most
    label: str
    subject: str | None
    split: str | None
    fold: int | None
    video: str
    camera: str | None = None

    @classmethod
    def unlabelled(cls, entry: Entry, inputs: InputOptions) -> "Sample":
        """The whole of an extracted file."""
        who = {"subject": entry.subject, "camera": entry.camera} | inputs.fields_of(entry.path)
        whole = str(entry.recording), 0.0, inf, None
        return cls(*whole, "", who["subject"], "train", None, entry.path, who["camera"])

    @property
    def is_interval(self) -> bool:
        return self.start_s > 0 or self.end_s < inf

    @property
    def span(self) -> Span:
        return Span(self.track, self.start_s, self.end_s, self.label)

    def whole(self) -> "Sample":
        """Its recording."""
        return self._replace(start_s=0.0, end_s=inf, track=None)

    def holds(self, other: "Sample") -> bool:
        return self.start_s <= other.start_s and other.end_s <= self.end_s

    def overlaps(self, other: "Sample") -> bool:
        """In time. Both are of one recording."""
        return self.start_s < other.end_s and other.start_s < self.end_s


_NUMBERS = {"start_s": "double", "end_s": "double", "track": "int32", "fold": "int32"}
SCHEMA = pa.schema((name, _NUMBERS.get(name, "string")) for name in Sample._fields)


class WaitingError(UsageError):
    """Labelled videos are there, but have yet to be extracted."""


@dataclass
class Matched:
    samples: list[Sample] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # video → why
    unlabelled: list[str] = field(default_factory=list)  # videos beside the labelled ones


def match(
    labels: Sequence[Label],
    entries: Sequence[Entry],
    extracted: Collection[str],
    *,
    source: str | None,
    labels_file: str | Path,
    inputs: InputOptions,
    skip_unknown: bool,
    may_wait: float = 0,
) -> Matched:
    """`source`, if given, is the folder that the labels' paths lie under.

    Up to the share `may_wait` of the labels are left out if their videos have yet to be extracted.
    """
    matched = Matched()
    waiting = []
    first_of: dict[tuple[object, ...], Sample] = {}
    files = find_files(labels, entries, source, labels_file, skip_unknown=skip_unknown)
    for label, entry in zip(labels, files, strict=True):
        if entry is None:
            matched.left_out[label.video] = "not in the store"
        elif entry.recording is None or entry.recording not in extracted:
            if entry.status in ("pending", "done") and entry.present:
                waiting.append(label.video)
            matched.left_out[label.video] = entry.reason or "not extracted"
        else:
            span_s = label.start_s or 0.0, label.end_s or inf
            fields = inputs.fields_of(entry.path)
            subject = label.subject or fields.get("subject")
            if not subject and "{subject}" in inputs.pattern:
                raise UsageError(
                    f"inputs.pattern {inputs.pattern!r} does not match {entry.path!r}."
                )
            sample = Sample(
                entry.recording,
                *span_s,
                label.track,
                label.label,
                subject,
                label.split,
                None,
                label.video,
                label.camera or fields.get("camera"),
            )
            if (first := first_of.setdefault(sample[:4], sample)) is not sample:
                _check_copy(first, sample)
                if first.video != sample.video:
                    matched.left_out[sample.video] = f"the same bytes as {first.video}"

    labelled = {(entry.source, entry.recording) for entry in files if entry}
    folders, recordings = ({each[n] for each in labelled} for n in (0, 1))
    beside = (entry for entry in entries if entry.source in folders and entry.present)
    matched.unlabelled = sorted(
        {e.path for e in beside if e.recording in extracted and e.recording not in recordings}
    )
    if len(waiting) > may_wait * len(labels) and (may_wait or not skip_unknown):
        raise WaitingError(
            f"Not extracted with these settings: {some(waiting)}. Extract them first."
        )
    # In an order that the labels file has no say in, so that sorting it retrains nothing.
    matched.samples = sorted(first_of.values(), key=lambda each: (*each[:3], str(each.track)))
    return matched


def _check_copy(first: Sample, second: Sample) -> None:
    for column in ("label", "subject", "split"):
        if (one := getattr(first, column)) != (other := getattr(second, column)):
            which = f"{first.video!r} is listed twice"
            if first.video != second.video:
                which = f"{first.video!r} and {second.video!r} are the same bytes"
            raise UsageError(f"{which}, with the {column}s {one!r} and {other!r}.")
