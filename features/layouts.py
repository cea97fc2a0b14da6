"""Joint layouts: which joint is which, and which are joined."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise


@dataclass(frozen=True)
class Layout:
    """Every layout has shoulders, elbows, wrists, hips, knees and ankles."""

    name: str
    joints: tuple[str, ...]
    chains: tuple[str, ...]  # runs of joined joints; `*` stands for each side

    def find(self, *names: str) -> list[int]:
        """The positions of those joints that the layout has."""
        return [self.joints.index(name) for name in _sided(*names) if name in self.joints]

    @cached_property
    def edges(self) -> list[tuple[int, int]]:
        chains = (self.find(*chain.split()) for chain in _sided(*self.chains))
        return list(dict.fromkeys(edge for chain in chains for edge in pairwise(chain)))

    @cached_property
    def mirrored(self) -> list[int]:
        """Each joint's counterpart on the other side."""
        sides = {"left": "right", "right": "left"}
        words = (name.partition("_") for name in self.joints)
        return self.find(*(sides.get(first, first) + gap + rest for first, gap, rest in words))

    @property
    def hips(self) -> list[int]:
        return self.find("*_hip")

    @property
    def shoulders(self) -> list[int]:
        return self.find("*_shoulder")

    @property
    def neck(self) -> list[int]:
        """The joint between the shoulders, or for want of one, both."""
        return self.find("shoulder_centre", "neck")[:1] or self.shoulders


def _sided(*names: str) -> list[str]:
    return [
        name.replace("*", side)
        for name in names
        for side in (("left", "right") if "*" in name else ("",))
    ]


def _pairs(names: str) -> list[str]:
    return _sided(*(f"*_{name}" for name in names.split()))


def _on(side: str, names: str) -> list[str]:
    return [f"{side}_{name}" for name in names.split()]


_ARM, _LEG = "shoulder elbow wrist", "hip knee ankle"
_ARM_CHAIN, _LEG_CHAIN = "*_shoulder *_elbow *_wrist", "*_hip *_knee *_ankle"
_TORSO_BOX = ("left_shoulder right_shoulder", "left_hip right_hip", f"*_shoulder {_LEG_CHAIN}")
_HEAD_CHAIN = "nose *_eye *_ear"
_OPENPOSE_ARMS = ("nose", "neck", *_on("right", _ARM), *_on("left", _ARM))
_OPENPOSE_REST = (
    *_on("right", _LEG),
    *_on("left", _LEG),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
)
_KINECT_LIMBS = (
    *(*_on("left", f"{_ARM} hand"), *_on("right", f"{_ARM} hand")),
    *(*_on("left", f"{_LEG} foot"), *_on("right", f"{_LEG} foot")),
)
_KINECT_CHAINS = (
    "hip_centre spine shoulder_centre neck head",
    f"shoulder_centre {_ARM_CHAIN} *_hand *_hand_tip",
    "*_hand *_thumb",
    f"hip_centre {_LEG_CHAIN} *_foot",
)

BLAZEPOSE = Layout(
    "blazepose-33",
    (
        "nose",
        *(*_on("left", "eye_inner eye eye_outer"), *_on("right", "eye_inner eye eye_outer")),
        *_pairs(f"ear mouth {_ARM} pinky index thumb {_LEG} heel foot"),
    ),
    (
        *("*_shoulder nose *_eye_inner *_eye *_eye_outer *_ear", "nose *_mouth"),
        *(f"{_ARM_CHAIN} *_index", "*_wrist *_pinky", "*_wrist *_thumb"),
        *(*_TORSO_BOX, "*_ankle *_heel *_foot"),
    ),
)
COCO = Layout(
    "coco-17",
    ("nose", *_pairs(f"eye ear {_ARM} {_LEG}")),
    (f"*_shoulder {_HEAD_CHAIN}", _ARM_CHAIN, *_TORSO_BOX),
)
OPENPOSE = Layout(
    "openpose-18",
    (*_OPENPOSE_ARMS, *_OPENPOSE_REST),
    ("nose neck", f"neck {_ARM_CHAIN}", f"*_shoulder {_LEG_CHAIN}", _HEAD_CHAIN),
)
OPENPOSE_25 = Layout(
    "openpose-25",
    (
        *(*_OPENPOSE_ARMS, "hip_centre", *_OPENPOSE_REST),
        *(*_on("left", "foot small_toe heel"), *_on("right", "foot small_toe heel")),
    ),
    (
        *("nose neck hip_centre", f"neck {_ARM_CHAIN}", _HEAD_CHAIN),
        *(f"hip_centre {_LEG_CHAIN} *_foot *_small_toe", "*_ankle *_heel"),
    ),
)
KINECT = Layout(
    "kinect-20", ("hip_centre", "spine", "shoulder_centre", "head", *_KINECT_LIMBS), _KINECT_CHAINS
)
UTD = Layout(
    "utd-20", ("head", "shoulder_centre", "spine", "hip_centre", *_KINECT_LIMBS), _KINECT_CHAINS
)
NTU = Layout(
    "ntu-25",
    (
        *("hip_centre", "spine", "neck", "head", *_KINECT_LIMBS, "shoulder_centre"),
        *(*_on("left", "hand_tip thumb"), *_on("right", "hand_tip thumb")),
    ),
    _KINECT_CHAINS,
)

LAYOUTS = {each.name: each for each in (BLAZEPOSE, COCO, OPENPOSE, OPENPOSE_25, KINECT, UTD, NTU)}
