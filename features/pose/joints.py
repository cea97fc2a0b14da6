"""Reads the per-joint lists of `pose`, in whichever units it has."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.contract import Floats, Row


def joints_px(pose: Row) -> Floats:
    """(joints, 2) of one row."""
    return np.column_stack([pose["x_px"], pose["y_px"]])


def coordinates(pose: pa.Table) -> list[str]:
    """The names of the columns for x, y and z."""
    return [name for name in pose.column_names if name[:2] in ("x_", "y_", "z_")]


def per_joint(rows: pa.Table, columns: Sequence[str]) -> Floats:
    """(rows, joints, columns) of rows with somebody in them.

    A missing joint is NaN. A flat pose lies at z = 0.
    """
    lists = [pc.list_flatten(rows[name]).to_numpy() for name in columns]
    lists = [each if len(each) else np.zeros_like(lists[0]) for each in lists]
    return np.column_stack(lists).astype(float).reshape(len(rows), -1, len(columns))
