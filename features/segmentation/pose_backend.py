"""BlazePose's own mask of each person whom `pose` has found."""

import threading
from collections.abc import Sequence

import numpy as np

from features.contract import Row, Runtime
from features.keyframe_pass import Keyframe
from features.pose.blazepose import Crop, mask_in
from features.pose.networks import masker
from features.segmentation import SegmentationOptions
from features.segmentation.instance import PERSON, Instance
from features.segmentation.people import joints_in

_one_at_a_time = threading.Lock()  # the network's outputs are its own buffers


def segment(
    keyframes: Sequence[Keyframe], options: SegmentationOptions, runtime: Runtime
) -> list[list[Instance]]:
    def person(keyframe: Keyframe, pose: Row) -> Instance:
        mask = mask_in(keyframe.image, Crop.of_joints(joints_in(keyframe, pose)), network)
        return Instance(PERSON, float(np.mean(pose["confidence"])), mask)

    if not any(keyframe.poses for keyframe in keyframes):
        return [[] for _ in keyframes]
    with _one_at_a_time:
        network = masker(options.chosen_precision, runtime.threads)
        return [[person(keyframe, pose) for pose in keyframe.poses] for keyframe in keyframes]
