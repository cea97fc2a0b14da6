"""Writes poses as the annotation file that MMAction2 and PYSKL train on."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.layouts import BLAZEPOSE
from features.pose.joints import coordinates, per_joint
from features.skeleton import COCO_IN_BLAZEPOSE
from pipeline.errors import UsageError
from pipeline.kinds.reading import layout_of
from pipeline.learning.preparing import labelled
from pipeline.output.export import replacing
from pipeline.workspace import Location, Workspace
from storage.catalogue import video_names
from storage.tables import Table

_UNLABELLED = -1
_MOST_PEOPLE_IN_SPACE = 2  # their `PreNormalize3D` fails on more


class _Clip(NamedTuple):
    recording: str
    name: str
    label: str | None = None
    split: str | None = None
    start_s: float = 0
    end_s: float = inf
    track: int | None = None


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # NumPy 2's own pickles name modules that NumPy 1 lacks, and both toolboxes run on that.
        if isinstance(value, np.ndarray):
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented


def write_annotations(workspace: Workspace, labels: Location | None, out: Path) -> int:
    """One for each recording, or each row of the labels, that has somebody in it."""
    table = workspace.table("pose")
    clips = _clips(workspace, table, labels)
    # Shorter first, so that numbered classes keep their order.
    names = {clip.label for clip in clips if clip.label}
    classes = sorted(names, key=lambda name: (len(name) if name.isdigit() else inf, name))
    split: dict[str, list[str]] = {"all": []}
    annotations = []
    for clip, arrays in _arrays_of(clips, table):
        label = classes.index(clip.label) if clip.label else _UNLABELLED
        annotations.append({"frame_dir": clip.name, "label": label, **arrays})
        for side in filter(None, ("all", clip.split)):
            split.setdefault(side, []).append(clip.name)
    if not annotations:
        raise UsageError("There are no poses to export.")
    with replacing(out) as file:
        content = {"split": split, "annotations": annotations, "classes": classes}
        _Pickler(file, protocol=4).dump(content)
    return len(annotations)


def _clips(workspace: Workspace, table: Table, labels: Location | None) -> list[_Clip]:
    whole = table.complete()
    if labels is None:
        names = video_names(workspace.store.catalogue.entries())
        clips = [_Clip(each, name) for each in names if each in whole for name in names[each]]
        return sorted(clips, key=lambda clip: clip.name)
    clips = []
    for each in labelled(workspace.store, whole, labels, workspace.settings, None).samples:
        name = each.video
        if (span_s := (each.start_s, each.end_s)) != (0, inf):
            name += f"#{each.start_s:.3f}-{each.end_s:.3f}"
        if each.track is not None:
            name += f"#{each.track}"
        clips.append(_Clip(each.recording, name, each.label, each.split, *span_s, each.track))
    return sorted(clips, key=lambda clip: clip.name)


def _arrays_of(clips: Iterable[_Clip], table: Table) -> Iterator[tuple[_Clip, dict[str, Any]]]:
    parts = table.complete()
    is_blazepose = layout_of(table) == BLAZEPOSE
    joints = COCO_IN_BLAZEPOSE if is_blazepose else slice(None)
    for recording, own in groupby(clips, lambda clip: clip.recording):
        rows = pa.concat_tables(map(table.read, parts[recording]))
        size_px = table.footer(parts[recording][0]).get("picture_size_px")
        for clip in own:
            shown = rows[slice(*rows["time_s"].to_numpy().searchsorted([clip.start_s, clip.end_s]))]
            track = pc.field("track")
            people = shown.filter(track.is_valid() if clip.track is None else track == clip.track)
            if len(people):
                yield clip, _arrays(people, np.unique(shown["frame"]), joints, size_px)


def _arrays(
    people: pa.Table, frames: Any, joints: list[int] | slice, size_px: list[int] | None
) -> dict[str, Any]:
    """Both toolboxes take zeros for what is missing."""
    x, y, z = coordinates(people)
    is_spatial = z == "z_m" and not people[z].null_count
    values = per_joint(people, [x, y, z if is_spatial else "confidence"])[:, joints]
    places = frames.searchsorted(people["frame"].to_numpy())
    slots = _slots(people["track"].to_numpy(), places)
    dense = np.zeros((slots.max() + 1, len(frames), *values.shape[1:]), np.float32)
    dense[slots, places] = np.nan_to_num(values)
    if is_spatial:  # without scores, which their loaders would append as a fourth coordinate
        return {"total_frames": len(frames), "keypoint": dense[:_MOST_PEOPLE_IN_SPACE]}
    width, height = size_px or np.ceil(dense[..., :2].max(axis=(0, 1, 2))).clip(1)
    return {
        "total_frames": len(frames),
        "keypoint": dense[..., :2],
        "keypoint_score": dense[..., 2],
        **dict.fromkeys(("img_shape", "original_shape"), (int(height), int(width))),
    }


def _slots(tracks: Any, places: Any) -> Any:
    """Each row's person. Loaders keep the first two, so long tracks go first and share slots."""
    slots = np.zeros(len(tracks), int)
    spans: list[tuple[int, int, int]] = []
    numbers, lengths = np.unique(tracks, return_counts=True)
    for track in numbers[np.argsort(-lengths, kind="stable")]:
        first, last = places[tracks == track][[0, -1]]
        taken = {slot for slot, start, end in spans if start <= last and first <= end}
        slots[tracks == track] = slot = min(set(range(len(taken) + 1)) - taken)
        spans.append((slot, first, last))
    return slots
