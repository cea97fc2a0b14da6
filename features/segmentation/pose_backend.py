"""BlazePose's own mask of each person whom `pose` has found."""

import threading
from collections.abc import Sequence

import numpy as np

from features.contract import Runtime
from features.keyframe_pass import Keyframe
from features.pose import networks
from features.pose.blazepose import BlazePose, Crop
from features.segmentation import SegmentationOptions
from features.segmentation.instance import PERSON, Instance
from features.segmentation.people import joints_in

_one_at_a_time = threading.Lock()  # the network's outputs are its own buffers


def provenance(options: SegmentationOptions) -> dict[str, str]:
    return {"source": "blazepose-full", "precision": _precision(options)}


def segment(
    keyframes: Sequence[Keyframe], options: SegmentationOptions, runtime: Runtime
) -> list[list[Instance]]:
    model = BlazePose(exact=_precision(options) == "f32", threads=runtime.threads)
    with _one_at_a_time:
        return [
            [
                Instance(
                    PERSON,
                    float(np.mean(pose["confidence"])),
                    model.mask(keyframe.image, Crop.of_joints(joints_in(keyframe, pose))),
                )
                for pose in keyframe.poses
            ]
            for keyframe in keyframes
        ]


def _precision(options: SegmentationOptions) -> str:
    fastest = networks.fastest_precision()
    return "bf16" if fastest == "bf16" and options.precision != "f32" else "f32"
