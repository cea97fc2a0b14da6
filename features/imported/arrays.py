"""Reads plain arrays from `.npz` files, and refuses to guess what their numbers mean."""

import io
from collections.abc import Mapping, Sequence

import numpy as np

from features.contract import Floats
from features.imported.formats import MOST_BYTES, OVER_THE_LIMIT
from features.imported.options import SkeletonOptions
from features.imported.sightings import NO_PIXELS_BELOW, SettingsError, Sightings

_JOINTS = ("keypoints", "keypoint", "kpts", "joints")
_SCORES = ("confidence", "scores", "keypoint_score", "keypoint_scores")
_HIGHEST_SCORE = 1.5  # peaks of heat maps pass 1


def read_arrays(data: bytes, options: SkeletonOptions) -> Sightings:
    if not data.startswith(b"PK"):  # NumPy would call it a pickle, and say how to run it
        raise ValueError("it is no zip archive")
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        if sum(each.file_size for each in file.zip.infolist()) > MOST_BYTES:
            raise ValueError(f"it unpacks to {OVER_THE_LIMIT}")
        values = _named(file, _JOINTS if len(file) != 1 else list(file))
        scores, times_s, fps = (_named(file, names) for names in (_SCORES, ["time_s"], ["fps"]))
        if values is None:
            raise ValueError(f"none of its arrays ({', '.join(file)}) is named `keypoints`")
    if values.ndim < 3:
        raise ValueError(f"its shape is {values.shape}, not frames × joints × values")

    axes = _axes(values, scores is not None, options)
    if scores is None:
        scores = values[..., axes.index("score")] if "score" in axes else np.ones(values.shape[:-1])
    if scores.squeeze().shape != values[..., 0].squeeze().shape:
        raise ValueError(f"its scores are {scores.shape}, but its joints {values.shape[:-1]}")
    joints = values[..., [axes.index(axis) for axis in "xyz" if axis in axes]]
    both = _by_frame_and_body(np.concatenate([joints, scores.reshape(*joints.shape[:-1], 1)], -1))
    frames = np.arange(len(both))
    if times_s is None and fps is not None:
        if not fps.item() > 0:
            raise ValueError(f"its fps is {fps.item():g}")
        times_s = frames / fps.item()
    if times_s is not None:
        if times_s.shape != frames.shape or not (np.diff(times_s, prepend=-np.inf) > 0).all():
            raise ValueError(f"its time_s is not {len(frames)} rising times")
        times_s = times_s - times_s[:1]
    places, bodies = np.indices(both.shape[:2]).reshape(2, -1)
    both = both.reshape(-1, *both.shape[2:])
    return Sightings(frames, places, bodies, both[..., :-1], both[..., -1], times_s)


def _named(file: Mapping[str, Floats], names: Sequence[str]) -> Floats | None:
    return next((file[name].astype(float) for name in names if name in file), None)


def _axes(values: Floats, has_scores: bool, options: SkeletonOptions) -> Sequence[str]:
    """What lies along the last axis."""
    width = values.shape[-1]
    if options.axes:
        if len(options.axes) != width:
            raise SettingsError(f"a joint has {width} values, not {','.join(options.axes)}")
        return options.axes
    if not 2 <= width <= 4:
        raise ValueError(f"its shape is {values.shape}, but a joint has 2 to 4 values")
    known = np.nan_to_num(values)
    low, high = (-0.1, 1.1) if options.units == "m" else (-NO_PIXELS_BELOW, NO_PIXELS_BELOW)
    if known.any() and low < known.min() and known.max() < high:
        raise SettingsError(
            "its values may be shares of the picture, in any order. Give --axes, and --size or "
            "--units m. For MoveNet: --axes y,x,score --size WIDTHxHEIGHT"
        )
    if width != 3 or has_scores or options.units == "m":
        return ("x", "y", "z", "score")[:width]
    if known[..., 2].min(initial=0) < 0 or known[..., 2].max(initial=0) > _HIGHEST_SCORE:
        raise SettingsError(
            "a joint's third value is no score. Give --units m, or for pixels --axes x,y,z"
        )
    return "x", "y", "score"


def _by_frame_and_body(values: Floats) -> Floats:
    """Both orders are in use, and a recording has more frames than people."""
    leading = [length for length in values.shape[:-2] if length != 1]
    if len(leading) > 2:
        raise ValueError(f"it has {len(leading)} axes before the joints, not frames and people")
    values = values.reshape(*[*leading, 1, 1][:2], *values.shape[-2:])
    return values.swapaxes(0, 1) if 0 < len(values) < values.shape[1] else values
