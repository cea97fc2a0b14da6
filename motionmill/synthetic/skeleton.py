"""Forward kinematics: from joint angles to points in the world."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from motionmill.synthetic.camera import Floats

Skeleton = dict[str, Floats]

SIDES = {"left": 1, "right": -1}

# Offsets are shares of body height, towards the person's left, up and forward.
_ANKLE_HEIGHT = 0.04
_HEAD_MIDLINE = {
    "skull": (0, 0.078, 0.004),
    "chin": (0, 0.04, 0.02),
    "crown": (0, 0.092, -0.008),
    "nape": (0, 0.02, -0.03),
    "bridge": (0, 0.076, 0.052),
    "nose": (0, 0.056, 0.06),
}
_HEAD_PAIRS = {
    "eye": (0.021, 0.077, 0.046),
    "inner_eye": (0.015, 0.077, 0.045),
    "outer_eye": (0.027, 0.077, 0.041),
    "inner_brow": (0.011, 0.092, 0.049),
    "outer_brow": (0.033, 0.092, 0.04),
    "ear": (0.05, 0.07, -0.002),
    "lip": (0.014, 0.034, 0.049),
}


@dataclass(frozen=True)
class Limb:
    """An arm or a leg. All zeros hangs straight down; either side uses the same signs."""

    forward_deg: float = 0
    outward_deg: float = 0
    twist_deg: float = 0
    bend_deg: float = 0
    turnout_deg: float = 0
    """Turns the whole limb about the vertical; `twist_deg` turns it about its upper bone."""


RESTING_ARM = Limb(outward_deg=11, bend_deg=12)
RESTING_LEG = Limb(outward_deg=3)


@dataclass(frozen=True)
class Posture:
    left_arm: Limb = RESTING_ARM
    right_arm: Limb = RESTING_ARM
    left_leg: Limb = RESTING_LEG
    right_leg: Limb = RESTING_LEG
    lean_deg: float = 0
    nod_deg: float = 0
    hop_m: float = 0
    offset_m: float = 0
    facing_deg: float = 0
    """Zero faces the camera; positive turns towards the right of the picture."""

    def mirrored(self) -> Self:
        """The same posture with left and right limbs exchanged."""
        return replace(
            self,
            left_arm=self.right_arm,
            right_arm=self.left_arm,
            left_leg=self.right_leg,
            right_leg=self.left_leg,
        )


def pose_skeleton(posture: Posture, height_m: float, distance_m: float) -> Skeleton:
    """Named world points of a person whose feet are `distance_m` from the camera."""
    points = _body_points(posture)
    left, right = points["left_ankle"], points["right_ankle"]
    # Hanging the body from its feet keeps them planted during a squat or a bow.
    ground = (left + right) / 2
    ground[1] = min(left[1], right[1]) - _ANKLE_HEIGHT
    upright_m = (np.array(list(points.values())) - ground) * height_m
    place_m = (posture.offset_m, posture.hop_m, -distance_m)
    return dict(zip(points, upright_m @ _yaw(posture.facing_deg).T + place_m, strict=True))


def _body_points(posture: Posture) -> Skeleton:
    """Points relative to the pelvis, in shares of body height."""
    trunk = _pitch(posture.lean_deg)
    head = _pitch(posture.lean_deg + posture.nod_deg)
    neck = trunk @ (0, 0.345, 0)
    points = {"neck": neck, "collar": trunk @ (0, 0.3, 0)}
    points |= {name: neck + head @ offset for name, offset in _HEAD_MIDLINE.items()}
    for side, arm, leg in (
        ("left", posture.left_arm, posture.left_leg),
        ("right", posture.right_arm, posture.right_leg),
    ):
        sign = SIDES[side]
        half = {name: neck + head @ (sign * x, y, z) for name, (x, y, z) in _HEAD_PAIRS.items()}
        half["chest"] = trunk @ (sign * 0.05, 0.255, 0)
        half["waist"] = trunk @ (sign * 0.036, 0.075, 0)

        upper_arm, forearm = _directions(arm, sign, bend_sign=1) @ trunk.T
        half["shoulder"] = trunk @ (sign * 0.1, 0.285, 0)
        half["sleeve"] = half["shoulder"] + 0.085 * upper_arm
        half["elbow"] = half["shoulder"] + 0.165 * upper_arm
        half["wrist"] = half["elbow"] + 0.145 * forearm
        half["palm"] = half["wrist"] + 0.035 * forearm
        half["fingers"] = half["wrist"] + 0.075 * forearm

        thigh, shin = _directions(leg, sign, bend_sign=-1)
        half["hip"] = np.array([sign * 0.052, 0, 0])
        half["knee"] = half["hip"] + 0.24 * thigh
        half["ankle"] = half["knee"] + 0.23 * shin
        half["heel"] = half["ankle"] + (0, -0.017, -0.008)
        half["toe"] = half["ankle"] + (sign * 0.02, -0.024, 0.085)
        points |= {f"{side}_{name}": point for name, point in half.items()}
    return points


def _directions(limb: Limb, sign: int, bend_sign: int) -> Floats:
    """Unit vectors along a limb's two bones. Elbows bend forward (1), knees back (-1)."""
    upper = _yaw(sign * limb.turnout_deg) @ _roll(sign * limb.outward_deg)
    upper = upper @ _pitch(-limb.forward_deg) @ _yaw(sign * limb.twist_deg)
    lower = upper @ _pitch(-bend_sign * limb.bend_deg)
    return -np.array([upper[:, 1], lower[:, 1]])


def _pitch(angle_deg: float) -> Floats:
    cos, sin = _cos_sin(angle_deg)
    return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])


def _yaw(angle_deg: float) -> Floats:
    cos, sin = _cos_sin(angle_deg)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def _roll(angle_deg: float) -> Floats:
    cos, sin = _cos_sin(angle_deg)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _cos_sin(angle_deg: float) -> tuple[float, float]:
    return math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
