"""Ties masks of people to pose tracks."""

from collections.abc import Mapping, Sequence

import numpy as np

from features.contract import Floats, Row
from features.keyframe_pass import Keyframe
from features.masks import Mask
from features.matching import paired_off
from features.pose.joints import joints_px
from features.skeleton import COCO_IN_BLAZEPOSE

_MIN_SHARE = 0.3  # of a person's joints in the picture, that must lie on their mask


def joints_in(keyframe: Keyframe, pose: Row) -> Floats:
    """BlazePose's joints, in pixels of the keyframe's image."""
    shrink = np.divide(keyframe.image.shape[1::-1], keyframe.picture_size_px)
    return np.asarray(joints_px(pose) * shrink)


def match_tracks(masks: Sequence[Mask], joints: Mapping[int, Floats]) -> list[int | None]:
    """Each mask's track. The best pairs go first, and none is used twice."""
    pairs = [
        (-_share_on(mask, joints[track][COCO_IN_BLAZEPOSE]), number, track)
        for number, mask in enumerate(masks)
        for track in joints
    ]
    tracks = paired_off(pair for pair in pairs if -pair[0] >= _MIN_SHARE)
    return list(map(tracks.get, range(len(masks))))


def _share_on(mask: Mask, joints: Floats) -> float:
    x, y = joints[((joints >= 0) & (joints < mask.shape[::-1])).all(axis=1)].astype(int).T
    return float(mask[y, x].mean()) if len(x) else 0
