"""Parsers of the data sets' and OpenPose's files."""

import io
import json
from collections.abc import Mapping

import numpy as np

from features.imported.sightings import Sightings, of_one_body

_NTU_JOINTS = 25
_NTU_BODY_VALUES = 10  # the first is its id
_NTU_JOINT_VALUES = 12  # x, y and z first; last, whether it is lost (0), inferred or tracked (2)


def read_utd(data: bytes) -> Sightings:
    from scipy.io import loadmat

    joints = loadmat(io.BytesIO(data), variable_names=["d_skel"])["d_skel"]
    return of_one_body(np.moveaxis(np.atleast_3d(joints), 2, 0).astype(float))


def read_nucla(data: bytes) -> Sightings:
    return of_one_body(np.array(json.loads(data)["skeletons"], float))


def read_utkinect(data: bytes) -> Sightings:
    """Of rows that share a frame number, the first stands."""
    rows = np.loadtxt(io.BytesIO(data), ndmin=2)
    frames, first = np.unique(rows[:, 0].astype(int), return_index=True)
    return of_one_body(rows[first, 1:].reshape(len(frames), -1, 3), frames)


def read_ntu(data: bytes) -> Sightings:
    words = data.split()
    frame_count, at = int(words[0]), 1
    places, bodies, values = [], [], []
    ids: dict[bytes, int] = {}
    for place in range(frame_count):
        if at >= len(words):
            raise ValueError(f"it ends after {place} of {frame_count} frames")
        body_count, at = int(words[at]), at + 1
        for _ in range(body_count):
            start = at + _NTU_BODY_VALUES + 1
            end = start + _NTU_JOINTS * _NTU_JOINT_VALUES
            if end > len(words):
                raise ValueError(f"it ends after {place} of {frame_count} frames")
            if int(words[start - 1]) != _NTU_JOINTS:
                raise ValueError(f"a body in frame {place} does not have {_NTU_JOINTS} joints")
            places.append(place)
            bodies.append(ids.setdefault(words[at], len(ids)))
            values.append(words[start:end])
            at = end
    joints = np.array(values, float).reshape(-1, _NTU_JOINTS, _NTU_JOINT_VALUES)
    return Sightings(
        np.arange(frame_count),
        np.array(places, int),
        np.array(bodies, int),
        joints[..., :3],
        joints[..., -1] / 2,
    )


def read_openpose(files: Mapping[int, bytes]) -> Sightings:
    """`files` are by frame number, in order."""
    places, people = [], []
    for place, (frame, data) in enumerate(files.items()):
        try:
            for person in json.loads(data)["people"]:
                # Early releases have no `_2d`.
                values = person.get("pose_keypoints") or person["pose_keypoints_2d"]
                people.append(np.array(values, float).reshape(-1, 3))
                places.append(place)
        except ValueError as error:
            raise ValueError(f"frame {frame}: {error}") from error
    joints = np.stack(people) if people else np.empty((0, 0, 3))
    frames = np.array(list(files))
    return Sightings(frames, np.array(places, int), None, joints[..., :2], joints[..., 2])
