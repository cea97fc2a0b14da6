"""What `auto`'s networks read of a skeleton, and how they vary it in training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from features.contract import Floats
from features.layouts import LAYOUTS
from recognition.augmentation import around_zero, mirrored, rotated
from recognition.network import Task
from recognition.skeletons import Skeleton, from_the_pelvis

_JOINTS = "nose head shoulder_centre spine *_ear *_shoulder *_elbow *_wrist *_index *_hand *_hip"
_JOINTS += " *_knee *_ankle"
_BONES = (
    *("*_shoulder *_elbow", "*_elbow *_wrist", "*_wrist *_index", "*_wrist *_hand"),
    *("*_hip *_knee", "*_knee *_ankle", "*_shoulder *_hip", "*_shoulder *_wrist"),
    *("nose *_ear", "nose *_shoulder", "head *_shoulder"),
    *("nose *_wrist", "head *_wrist", "nose *_index"),
    *("left_wrist right_wrist", "left_shoulder right_shoulder", "left_ankle right_ankle"),
)
_SHORT_BONE = 0.1  # in torso lengths: below this, a direction is mostly noise
_OUTLIER = 5  # in standard deviations
_TURN_DEG = {2: (0, 0, 8), 3: (30, 90, 30)}
_STRETCH, _BUILD, _JITTER = 0.2, 0.05, {2: 0, 3: 0.1}


def as_sequences(skeletons: Sequence[Skeleton]) -> dict[str, Floats]:
    """(samples, steps, joints and the pelvis's path, axes and confidence)."""

    def sequence(skeleton: Skeleton) -> Floats:
        confidence = np.pad(skeleton.confidence, ((0, 0), (0, 1)))  # the path has none
        return np.dstack([from_the_pelvis(skeleton), confidence])

    return {"sequences": np.array(list(map(sequence, skeletons)))}


class Body(nn.Module):
    """From sequences to standardised features."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        layout, self.axes = LAYOUTS[task.layout], task.features - 1
        self.counterparts = [*layout.mirrored, len(layout.joints)]
        self.joints = layout.find(*_JOINTS.split())
        sided = (bone.replace("*", side) for bone in _BONES for side in ("left", "right"))
        ends = (layout.find(*bone.split()) for bone in dict.fromkeys(sided))
        self.starts, self.ends = np.transpose([each for each in ends if len(each) == 2]).tolist()
        one_step = torch.zeros(1, 1, len(self.counterparts), task.features)
        self.width = self._features(one_step).shape[1]
        self.norm = nn.BatchNorm2d(self.width, affine=False)

    def forward(self, sequences: Tensor) -> Tensor:
        features = self.norm(self._features(sequences)).clamp(-_OUTLIER, _OUTLIER)
        return functional.dropout2d(features, 0.1, self.training)

    def varied(self, sequences: Tensor, flipped: Tensor) -> Tensor:
        part = mirrored(sequences, self.counterparts, flipped)
        joints, confidence = part[..., :-1], part[..., -1:]
        joints = joints + _BUILD * torch.randn_like(joints[:, :1])
        joints = rotated(joints, _TURN_DEG[self.axes])
        joints = joints * (1 + _STRETCH * around_zero(joints, len(joints), 1, 1, self.axes))
        if jitter := _JITTER[self.axes]:
            joints += jitter * torch.rand_like(joints[:, :1, :1, :1]) * torch.randn_like(joints)
        return torch.cat([joints, confidence + 0.1 * torch.randn_like(confidence[:, :1])], dim=3)

    def _features(self, sequences: Tensor) -> Tensor:
        """Joints and bones: where they are, how they move, and how that departs from their mean."""
        joints, path = sequences[:, :, :-1, :-1], sequences[:, :, -1, :-1]
        bones = joints[:, :, self.starts] - joints[:, :, self.ends]
        lengths = bones.square().sum(dim=3, keepdim=True).sqrt()
        shapes = joints[:, :, self.joints], bones / (lengths + _SHORT_BONE), lengths
        pose = torch.cat([each.flatten(2) for each in shapes], dim=2)
        moving = torch.cat([pose, path], dim=2)
        features = [pose, moving.diff(dim=1, prepend=moving[:, :1]), pose - pose.mean(1, True)]
        if self.axes == 2:  # tells which side faces the camera
            features.append(sequences[:, :, self.joints, -1])
        # As a channels-last image one row high, which is the layout that convolves quickest.
        return torch.cat(features, dim=2)[:, None].permute(0, 3, 1, 2)


def convolution(before: int, width: int, steps: int, groups: int, spacing: int = 1) -> nn.Module:
    padding = 0, spacing * (steps // 2)
    layer = nn.Conv2d(before, width, (1, steps), 1, padding, (1, spacing), groups, False)
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU(inplace=True))
