"""Fixes what a model will see: its tables, its samples and their split."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from features.registry import with_upstream
from pipeline.errors import UsageError
from pipeline.kinds import KINDS
from pipeline.labels import Label, read_labels
from pipeline.learning.model import Model, recordings_in, sources_of
from pipeline.learning.naming import find_files
from pipeline.learning.samples import SCHEMA, Matched, Sample, match
from pipeline.learning.splitting import split
from pipeline.learning.tracks import PEOPLE_TABLE, Source
from pipeline.settings import Settings
from pipeline.sources.inputs import Listing, list_videos
from pipeline.versions import versions
from pipeline.workspace import Workspace
from recognition.options import TRAINING_VERSION
from storage.catalogue import Entry
from storage.files import digest
from storage.forgotten import FORGOTTEN
from storage.store import Store

_MAY_WAIT = 0.2  # of the labels, whose videos have only just come, without holding retraining up


def check_names(
    labels_file: str | Path, videos: str | Path, workspace: Workspace, *, may_lack: bool = False
) -> None:
    """Find slips in the labels before hours of extraction, not after."""
    known, source = _expected(videos, workspace)
    labels, _ = _labels(workspace.store, labels_file, known, source)
    skip = may_lack or workspace.settings.labels.skip_unknown
    find_files(labels, known, source, labels_file, skip_unknown=skip)


def check_split(labels_file: str | Path, videos: str | Path, workspace: Workspace) -> Counter[str]:
    """Likewise for the split too, as if every video were extracted. Counts each label's samples."""
    store, settings = workspace.store, workspace.settings
    known, source = _expected(videos, workspace)
    hoped = [entry._replace(recording=entry.recording or entry.location) for entry in known]
    recordings = {str(entry.recording) for entry in hoped}
    matched = _matched(store, hoped, recordings, labels_file, settings, source)
    samples = split(matched, settings.train, lambda change: change(store.sides.latest()))
    return Counter(sorted(sample.label for sample in samples))


def _expected(videos: str | Path, workspace: Workspace) -> tuple[list[Entry], str]:
    """The files that the store will know once these are extracted, and their source."""
    store, settings = workspace.store, workspace.settings
    listing = list_videos(videos, settings.inputs, store.address, settings.skeletons.format)
    return _newest(store.catalogue.entries(), listing.entries), listing.source


def labelled_files(store: Store, labels_file: str | Path, source: str | None) -> list[Entry]:
    entries = store.catalogue.entries()
    labels, _ = _labels(store, labels_file, entries, source)
    return list(filter(None, find_files(labels, entries, source, labels_file, skip_unknown=True)))


def _labels(
    store: Store, labels_file: str | Path, entries: Sequence[Entry], source: str | None
) -> tuple[list[Label], list[Label]]:
    """Those to go by, and those of whom the store has forgotten."""
    labels = read_labels(labels_file, [each for each in entries if source in (None, each.source)])
    gone, held = store.forgotten.read(), {entry.path for entry in entries if entry.recording}
    parted: tuple[list[Label], list[Label]] = [], []
    for label in labels:
        is_gone = gone.has_subject(label.subject) or (
            label.video not in held and gone.has_path(label.video)
        )
        parted[is_gone].append(label)
    return parted


def labelled(
    store: Store,
    extracted: Collection[str],
    labels_file: str | Path,
    settings: Settings,
    source: str | None,
    watched: Listing | None = None,
) -> Matched:
    known = _newest(watched.entries if watched else [], store.catalogue.entries())
    may_wait = _MAY_WAIT if watched else 0
    return _matched(store, known, extracted, labels_file, settings, source, may_wait)


def _matched(
    store: Store,
    known: Sequence[Entry],
    extracted: Collection[str],
    labels_file: str | Path,
    settings: Settings,
    source: str | None,
    may_wait: float = 0,
) -> Matched:
    labels, forgotten = _labels(store, labels_file, known, source)
    matched = match(
        labels,
        known,
        extracted,
        source=source,
        labels_file=labels_file,
        inputs=settings.inputs,
        skip_unknown=settings.labels.skip_unknown,
        may_wait=may_wait,
    )
    matched.left_out |= {label.video: FORGOTTEN for label in forgotten}
    return matched


def _newest(older: Sequence[Entry], newer: Sequence[Entry]) -> list[Entry]:
    return list({entry[:2]: entry for entry in (*older, *newer)}.values())


def sources_for(
    store: Store, settings: Settings, entries: Sequence[Entry], *, wait_for_all: bool = False
) -> dict[str, Source]:
    """Those that the model needs, and those that it may use which hold most of these videos."""
    kind, today = KINDS[settings.train.model], versions(settings)
    needed = with_upstream([PEOPLE_TABLE, *kind.needs(settings.train)])
    settings.require_computable(needed)
    welcome = [table for table in kind.may_use(settings.train) if table in settings.tables()]
    found = sources_of(store, {table: today[table] for table in with_upstream(needed + welcome)})
    wanted = {entry.recording for entry in entries} & found[PEOPLE_TABLE].parts.keys()
    used = [t for t in welcome if len(wanted - found[t].parts.keys()) <= _MAY_WAIT * len(wanted)]
    return {
        table: found[table] for table in with_upstream(needed + (welcome if wait_for_all else used))
    }


def prepare(
    store: Store,
    labels_file: str | Path,
    settings: Settings,
    source: str | None = None,
    watched: Listing | None = None,
) -> tuple[Model, Matched]:
    """Fix what a model will see.

    `watched` is given for a scheduled retraining: videos go on arriving, and the gate will follow.
    """
    files = labelled_files(store, labels_file, source)
    sources = sources_for(store, settings, files, wait_for_all=bool(watched))
    matched = labelled(store, recordings_in(sources), labels_file, settings, source, watched)
    samples = split(matched, settings.train, store.sides.update, needs_val=bool(watched))
    if KINDS[settings.train.model].reads_whole_recordings:
        _require_undivided(samples, settings.train.model)
    return register(store, settings, sources, samples), matched


def _require_undivided(samples: Sequence[Sample], kind: str) -> None:
    sides: dict[str, str | None] = {}
    for sample in samples:
        if sides.setdefault(sample.recording, sample.split) != sample.split:
            raise UsageError(
                f"{kind} learns from whole recordings, but the split divides {sample.video!r}."
            )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def register(
    store: Store, settings: Settings, sources: Mapping[str, Source], samples: Sequence[Sample]
) -> Model:
    """Its name is the digest of what it will see."""
    options = settings.train.in_profile(settings.profile)
    description = {
        "train": options.model_dump(mode="json"),
        "weights": [each.identity for each in KINDS[options.model].weights_for(options)],
        "code": TRAINING_VERSION,
        "tables": {table: each.table.version for table, each in sources.items()},
    }
    nameless = [sample._replace(video="") for sample in samples]  # a rename retrains nothing
    folder = store.models[f"{settings.train.model}-{digest([description, nameless])}"]
    if not folder.has("model.json"):
        folder.write("samples.parquet", pa.table(list(zip(*samples, strict=True)), schema=SCHEMA))
        description["extraction"] = settings.extraction()
        description["motionmill"] = version("motionmill")
        description["created"] = now()
        folder.write("model.json", description)
    return Model(store, folder.name)
