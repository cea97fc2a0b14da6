"""Several small temporal convolutional networks, which share each batch and its features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from features.layouts import LAYOUTS
from recognition.augmentation import around_zero, evenly, mirrored, rotated, warped
from recognition.network import LABEL_SMOOTHING, Inputs, Network, Stage, Task
from recognition.options import TrainOptions

_SAMPLES_TO_SEE = 300_000  # in all epochs, so that a large data set takes fewer
FOLDS = 3  # each of the first members leaves one out, so that its scores there can be trusted
_MEMBERS, _WIDTH, _STEPS = 5, 64, 32
_BLOCKS, _HALVING_BLOCKS = 5, (0, 2)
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
# People cut their clips loosely, so the activity may lie anywhere in one.
_WARP = {"unevenness": 0.7, "cut": 0.15, "held": 0.3}
_TEST_CROPS = ((0, 1), (-0.15, 1.3), (0.05, 0.9))
_TURN_DEG = {2: (0, 0, 8), 3: (30, 90, 30)}
_STRETCH, _BUILD, _JITTER = 0.2, 0.05, {2: 0, 3: 0.1}
_SIDES_WEIGHT = 0.1


class Committee(Network):
    """`sequences` are (batch, steps, joints and the pelvis's path, axes and confidence).

    Half of what it learns from is mirrored, which blinds it to left and right. So for each class
    it also learns whether a sample is as that class was filmed, or mirrored.
    """

    learning_rate = 5e-3

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__(task, options)
        layout, self.axes = LAYOUTS[task.layout], task.features - 1
        self.counterparts = [*layout.mirrored, len(layout.joints)]
        self.joints = layout.find(*_JOINTS.split())
        sided = (bone.replace("*", side) for bone in _BONES for side in ("left", "right"))
        ends = (layout.find(*bone.split()) for bone in dict.fromkeys(sided))
        self.starts, self.ends = map(
            list, zip(*(each for each in ends if len(each) == 2), strict=True)
        )

        features = self._features(torch.zeros(1, 1, len(self.counterparts), task.features))
        width = _MEMBERS * _WIDTH
        self.norm = nn.BatchNorm2d(features.shape[1], affine=False)
        self.stem = _convolution(features.shape[1], width, 1, 1)
        self.blocks = nn.ModuleList(_convolution(width, width, 3, _MEMBERS) for _ in range(_BLOCKS))
        self.head = nn.Sequential(
            nn.Dropout(0.3), nn.Conv1d(2 * width, _MEMBERS * 2 * task.classes, 1, groups=_MEMBERS)
        )

    def stages(self) -> list[Stage]:
        [usual] = super().stages()
        return [Stage(self._losses, usual.epochs, usual.learning_rate, weight_decay=0.1)]

    def forward(self, sequences: Tensor) -> Tensor:
        """(batch, members, 2, classes): the log chances of each class, and of the sample's side."""
        scores = []
        views = [False] if "augmentation" in self.options.without else [False, True]
        for flipped in torch.tensor(views, device=sequences.device):
            seen = mirrored(sequences, self.counterparts, flipped)
            for crop in _TEST_CROPS:
                classes, as_filmed = self._logits(evenly(seen, _STEPS, *crop))
                side = functional.logsigmoid(torch.where(flipped, -as_filmed, as_filmed))
                scores.append(torch.stack([classes.log_softmax(dim=2), side], dim=2))
        return torch.stack(scores).mean(dim=0)

    def _losses(self, inputs: Inputs, targets: Tensor) -> Tensor:
        flipped = torch.zeros_like(targets, dtype=torch.bool)
        if "augmentation" in self.options.without:
            sequences = evenly(inputs["sequences"], _STEPS)
        else:
            flipped = torch.rand(len(targets), device=targets.device) < 0.5
            sequences = self._augmented(inputs["sequences"], flipped)
        classes, as_filmed = self._logits(sequences)
        targets = targets[:, None].expand(-1, _MEMBERS)
        losses = functional.cross_entropy(
            classes.mT, targets, reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        as_filmed = as_filmed.gather(2, targets[..., None])[..., 0]
        sides = functional.softplus(torch.where(flipped[:, None], as_filmed, -as_filmed))
        is_seen = inputs["folds"][:, None] != torch.arange(_MEMBERS, device=targets.device)
        return (is_seen * (losses + _SIDES_WEIGHT * sides)).sum(dim=1)

    def _augmented(self, sequences: Tensor, flipped: Tensor) -> Tensor:
        part = mirrored(warped(sequences, _STEPS, **_WARP), self.counterparts, flipped)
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

    def _logits(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        features = self.norm(self._features(sequences)).clamp(-_OUTLIER, _OUTLIER)
        maps = self.stem(functional.dropout2d(features, 0.1, self.training))
        for number, block in enumerate(self.blocks):
            maps = maps + block(maps)
            if number in _HALVING_BLOCKS:
                maps = functional.max_pool2d(maps, (1, 2))
        summary = torch.stack([maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))], dim=2)
        logits = self.head(summary.flatten(1)[..., None]).reshape(len(maps), _MEMBERS, 2, -1)
        return logits[:, :, 0], logits[:, :, 1]


def _convolution(before: int, width: int, steps: int, groups: int) -> nn.Module:
    convolution = nn.Conv2d(before, width, (1, steps), 1, (0, steps // 2), 1, groups, False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


def usual_epochs(samples: int, axes: int) -> int:
    """Bodies in space are turned further, and so take longer to learn."""
    return min(200 if axes == 3 else 100, max(20, _SAMPLES_TO_SEE // samples))
