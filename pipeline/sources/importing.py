"""Settles how skeleton files are to be read, and turns away inputs of the wrong kind."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from features.imported.formats import FORMATS, MOST_BYTES, format_of
from features.imported.options import SkeletonOptions
from features.layouts import LAYOUTS, OPENPOSE, OPENPOSE_25
from pipeline.errors import UsageError
from pipeline.extraction.planner import Plan
from pipeline.settings import Settings
from pipeline.sources.decoding import UnreadableError
from pipeline.sources.inputs import is_named_like_video, list_videos
from pipeline.sources.skeletons import MisfitError, read_parts, read_sightings
from pipeline.workspace import Workspace
from storage.catalogue import Entry
from storage.locations import access_errors

_FILES_TRIED = 8


def import_settings(workspace: Workspace, path: str | Path) -> Settings:
    """What the caller left open comes from the store's last word on that format, or the files."""
    settings, given = workspace.settings, workspace.given.skeletons

    def listed(skeleton_format: str) -> list[Entry]:
        return list_videos(path, settings.inputs, workspace.store.address, skeleton_format).entries

    chosen = given.format or _format_among(listed(""), settings.skeletons.format, path)
    options = settings.skeletons if chosen == workspace.own.skeletons.format else given
    options = options.model_copy(update={"format": chosen})
    if fixed := options.fixed_layout:
        is_in_pixels = "units" in given.model_fields_set and given.units == "px"
        if given.layout not in ("", fixed.name) or is_in_pixels or given.axes or given.size_px:
            raise UsageError(f"{FORMATS[chosen].title} files hold {fixed.name} joints in metres.")
        options = SkeletonOptions(format=chosen, fps=options.fps)
    elif chosen == "openpose" and not options.layout:
        options = options.model_copy(update={"layout": _openpose_layout(listed(chosen), options)})
    elif not options.layout:
        raise UsageError(f"Name the order of the joints with --layout: {', '.join(LAYOUTS)}.")
    settings = settings.model_copy(update={"skeletons": options})
    settings.require_computable(workspace.given.extra_tables)
    return settings


def check_inputs(plan: Plan, path: str | Path, reader: str) -> None:
    """Refuse a plan whose inputs are all of another kind than `reader` takes."""
    entries = [work.entry for work in plan.work] + plan.settled
    usable = [entry for entry in entries if entry.status != "skipped"]
    options = plan.settings.skeletons
    if not usable:
        found = [f"{FORMATS[each].title} skeletons" for each in _formats(entries)]
        if options.format:
            found += ["videos"] * any(is_named_like_video(entry.path) for entry in entries)
            raise UsageError(
                f"{reader} takes {FORMATS[options.format].title} skeletons "
                f"({options.pose_layout.name}), but {path} holds {' and '.join(found) or 'none'}."
            )
        if found:
            raise UsageError(
                f"{reader} takes videos, but {path} holds {' and '.join(found)}. "
                "`motionmill import` reads those."
            )
    elif options.format and not any(entry.status == "done" for entry in plan.settled):
        _try_settings(
            [e for e in usable if e.present and e.size_bytes <= MOST_BYTES], plan.settings
        )


def _try_settings(entries: list[Entry], settings: Settings) -> None:
    """Before a store remembers settings that would fail every file."""
    misfits = []
    for entry in entries[:_FILES_TRIED]:
        with suppress(UnreadableError, *access_errors()):  # the run reports those
            try:
                read_parts(entry, settings)
                return
            except MisfitError as error:
                misfits.append(f"Cannot read {entry.path}: {error}.")
    if misfits:
        raise UsageError(misfits[0])


def _formats(entries: Iterable[Entry]) -> Counter[str]:
    paths = (entry.path for entry in entries if "/." not in f"/{entry.path}")
    return Counter(filter(None, map(format_of, paths)))


def _format_among(entries: list[Entry], remembered: str, path: str | Path) -> str:
    found = _formats(entries)
    if remembered in found:
        return remembered
    if not found:
        raise UsageError(
            f"{path} holds no skeleton files. The formats are {', '.join(FORMATS)}. "
            "For videos, use `motionmill extract`."
        )
    if len(found) > 1:
        counts = ", ".join(f"{count} like {name}" for name, count in found.most_common())
        raise UsageError(f"The files in {path} are named {counts}. Choose with --format.")
    return next(iter(found))


def _openpose_layout(entries: list[Entry], options: SkeletonOptions) -> str:
    """By the first person in any file."""
    for entry in entries:
        with suppress(UnreadableError, *access_errors()):
            if entry.is_series and (count := read_sightings(entry, options).joints.shape[1]):
                return (OPENPOSE if count == len(OPENPOSE.joints) else OPENPOSE_25).name
    return OPENPOSE_25.name
