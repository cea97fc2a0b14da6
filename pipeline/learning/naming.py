"""Finds the file that a label's `video` means."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pipeline.errors import UsageError, some, suggestion
from pipeline.labels import Label, plain
from pipeline.sources.inputs import source_of
from storage.catalogue import Entry
from storage.locations import locate


def find_files(
    labels: Sequence[Label],
    entries: Sequence[Entry],
    source: str | None,
    labels_file: str | Path,
    *,
    skip_unknown: bool,
) -> list[Entry | None]:
    by_location = {plain(entry.location): entry for entry in entries}
    by_path = defaultdict(list)
    for entry in entries:
        if source in (None, entry.source):
            by_path[plain(entry.path)].append(entry)
    beside_labels = source_of(labels_file)
    filesystem, folder = locate(beside_labels)

    @cache
    def loosely() -> dict[str, list[Entry]]:
        """Files that no label names exactly: in any case, and without folder or extension."""
        found: dict[str, list[Entry]] = defaultdict(list)
        for path in by_path.keys() - {label.video for label in labels}:
            for name in loose_names(path):
                found[name] += [each for each in by_path[path] if each.status != "skipped"]
        return found

    @cache
    def find(video: str) -> Entry | None:
        namesakes = by_path.get(video, [])
        if not (source and namesakes):
            beside = plain(f"{beside_labels}/{video}")
            if entry := by_location.get(video) or by_location.get(beside):
                return entry
            if filesystem.isfile(f"{folder}/{video}"):  # that one is meant, and is not extracted
                return None
        return _the_one(video, namesakes or loosely().get(video.casefold(), []))

    files = [find(label.video) for label in labels]
    unknown = [label for label, entry in zip(labels, files, strict=True) if entry is None]
    if unknown and not skip_unknown:
        names = list(dict.fromkeys(label.video for label in unknown))
        raise UsageError(
            f"{labels_file}, from {unknown[0].place}, names videos that are missing or not "
            f"extracted: {some(names, 20)}.{suggestion(names[0], by_path.keys() - names)} "
            "A video is named by its path under VIDEOS. To ignore such rows, set "
            "labels.skip_unknown=true."
        )
    return files


def loose_names(path: str) -> set[str]:
    names = {path.casefold(), path.casefold().rpartition("/")[2]}
    return names | {name.rpartition(".")[0] for name in names}


def _the_one(video: str, namesakes: Sequence[Entry]) -> Entry | None:
    there = [entry for entry in namesakes if entry.present or entry.recording]
    if len({entry.recording or entry.location for entry in there}) > 1:
        raise UsageError(
            f"{video!r} could be any of {some([entry.location for entry in there])}. "
            "Give more of its path in the labels, or for training name the folder with --videos."
        )
    return max(namesakes, key=lambda entry: (entry.present, bool(entry.recording)), default=None)
