"""Turns sightings into rows of `pose`."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from features.contract import Floats
from features.imported.following import follow_ids, follow_positions
from features.imported.formats import FORMATS
from features.imported.options import SkeletonOptions
from features.imported.sightings import NO_PIXELS_BELOW, SettingsError, Sightings
from features.layouts import LAYOUTS, Layout
from features.pose import pose_schema


def pose_rows(seen: Sightings, options: SkeletonOptions, max_gap_s: float) -> pa.Table:
    """A row for each body in each frame, and one of nulls for a frame with nobody."""
    if not len(seen.frames):
        raise ValueError("it has no frames")
    joints, confidence = _with_gaps(seen, options.pose_layout)
    times_s = _times_s(seen, options)
    present = confidence.any(axis=1)
    places, joints, confidence = seen.places[present], joints[present], confidence[present]
    if options.pose_units == "px" and len(joints):
        joints = _in_pixels(joints, options)
    if seen.bodies is None:
        tracks = follow_positions(times_s[places], joints, max_gap_s)
    else:
        tracks = follow_ids(times_s[places], seen.bodies[present], max_gap_s)

    empty = np.setdiff1d(np.arange(len(times_s)), places)
    places = np.concatenate([places, empty])
    order = np.lexsort([np.pad(tracks, (0, len(empty))), places])
    sighting = pa.array(order, mask=order >= len(tracks))
    columns = {"frame": seen.frames[places[order]], "time_s": times_s[places[order]]}
    columns["track"] = pa.array(tracks, pa.int32()).take(sighting)
    columns["confidence"] = _lists(confidence).take(sighting)
    for axis, values in zip("xyz", np.moveaxis(joints, 2, 0), strict=False):
        columns[f"{axis}_{options.pose_units}"] = _lists(values).take(sighting)
    schema = pose_schema(options.pose_units)
    return pa.table([columns.get(name, pa.nulls(len(order))) for name in schema.names], schema)


def _times_s(seen: Sightings, options: SkeletonOptions) -> Floats:
    if seen.times_s is not None:
        return seen.times_s
    if not options.fps:
        source = FORMATS[options.format]
        usual = f" ({source.title} was recorded at {source.usual_fps})" if source.usual_fps else ""
        raise SettingsError(f"it holds no times. Give the frame rate with --fps{usual}")
    return seen.frames / options.fps


def _with_gaps(seen: Sightings, layout: Layout) -> tuple[Floats, Floats]:
    """Joints and confidence, with NaN and 0 in whichever way the file marks a missing joint."""
    if len(seen.joints) and (count := seen.joints.shape[1]) != len(layout.joints):
        fitting = [name for name, each in LAYOUTS.items() if len(each.joints) == count]
        raise SettingsError(
            f"it has {count} joints, like {' and '.join(fitting) or 'no known layout'}, "
            f"but the layout {layout.name} has {len(layout.joints)}"
        )
    zero: NDArray[np.bool_] = np.asarray((seen.joints == 0).all(axis=2))
    if seen.joints.shape[2] == 3:  # poses in space are often centred on one of these
        zero[:, layout.find("hip_centre", "spine")] &= zero.sum(axis=1, keepdims=True) > 1
    found = ~zero & np.isfinite(seen.joints).all(axis=2) & (seen.confidence > 0)
    joints = np.where(found[..., None], seen.joints, np.nan)
    return joints, np.where(found, seen.confidence.clip(max=1), 0)


def _in_pixels(joints: Floats, options: SkeletonOptions) -> Floats:
    if np.nanmax(np.abs(joints[..., :2])) >= NO_PIXELS_BELOW:
        return joints
    if not options.size_px:
        raise SettingsError(
            "its coordinates are too small for pixels. Give --size WIDTHxHEIGHT if they are "
            "shares of the picture, or --units m"
        )
    width, height = options.picture_size_px
    return np.asarray(joints * [width, height, width][: joints.shape[2]])


def _lists(values: Floats) -> pa.Array:
    offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    flat = pa.array(values.astype(np.float32).ravel(), from_pandas=True)
    return pa.ListArray.from_arrays(offsets, flat)
