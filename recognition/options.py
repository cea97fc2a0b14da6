"""Settings of selection and training. Apart, so that checking them loads no model library."""

from typing import Literal, Self

from pydantic import Field

from features.backbones import RESNET_18, VGG_19
from features.contract import Several
from recognition.discovery.options import DiscoveryOptions

TRAINING_VERSION = 3  # raise it when the same samples and settings would give another model

Protocol = Literal["stored", "cross-subject", "cross-view", "loso", "repeated"]
Part = Literal[
    "augmentation",
    "appearance",
    "trajectories",
    "self_attention",
    "skeleton_attention",
    "keypoints",
    "cloud",
    "objects",
    "surfaces",
    "textures",
]
Descriptor = Literal[
    "shape", "hog", "hof", "mbhx", "mbhy", "tdd_spatial", "tdd_temporal", "distance", "angle"
]


class TrainOptions(DiscoveryOptions):
    model: str = Field("auto", description="The kind of model")
    seed: int = Field(
        0, ge=0, lt=2**32, description="Of training, folds and the sides of new subjects"
    )
    folds: int = Field(0, ge=0, description="Cross-validate over this many folds; 0 for none")
    protocol: Protocol = Field("stored", description="How the test part is chosen")
    test: Several[str] = Field(
        (),
        description="The subjects of `cross-subject`, or the cameras of `cross-view`, to test on",
    )
    test_share: float = Field(0.3, gt=0, lt=1, description="Of a `repeated` split")
    without: Several[Part] = Field((), description="Parts or inputs that a model leaves out")
    window_s: float = Field(
        0, ge=0, description="That slides along long recordings; 0 for the median sample's length"
    )
    hop_s: float = Field(0, ge=0, description="From one window to the next; 0 for a quarter of one")
    background: bool = Field(
        True, description="Learn the time between labelled intervals as `background`"
    )

    epochs: int = Field(0, ge=0, description="Passes over the training part; 0 for the model's own")
    patience: int = Field(
        25, ge=0, description="Stop after this many with no better validation loss; 0 for never"
    )
    batch_size: int = Field(32, ge=1, description="Samples in a step")
    learning_rate: float = Field(0, ge=0, description="AdamW's peak rate; 0 for the network's own")
    balance: float = Field(
        0.5, ge=0, le=1, description="At 1 all classes weigh the same; at 0 all samples do"
    )
    precision: Literal["auto", "f32", "bf16"] = Field(
        "auto", description="Of training. `auto` is mixed bf16 on a GPU that has it"
    )
    size: Literal["small", "paper"] = Field(
        "small", description="Of `stgcn`, `mafnet` and `scenet3d`"
    )

    features: int = Field(64, ge=1, description="How many features Lasso + RFE keeps")
    steps: int = Field(24, ge=2, le=1024, description="That a Bi-LSTM or ST-GCN sees of a sample")
    layers: int = Field(3, ge=1, le=16, description="Of the Bi-LSTM")
    units: int = Field(128, ge=1, le=4096, description="In each direction of each layer")
    dropout: float = Field(0.3, ge=0, lt=1, description="Between its layers and after them")
    rotation_deg: float = Field(
        30, ge=0, le=180, description="`stgcn` and `mafnet` turn skeletons this far about each axis"
    )
    yaw_deg: int = Field(
        0, ge=0, le=180, description="And by any multiple of this about the vertical, if 3-D"
    )
    mirror: bool = Field(False, description="And mirror half. Not for labels that name a side")
    fusion: Literal["gcn", "lstm", "decision", "sum"] = Field("gcn", description="Of `mafnet`")
    backbone: str = Field(
        "",
        pattern=r"^(\w[\w.-]*)?$",
        description="Its timm network; by default ResNet-18 in `light`, VGG19 in `full`",
    )
    backbone_weights: str = Field("", description="A .safetensors file of your own for that")
    keyframes: int = Field(
        8, ge=1, le=256, description="Of a sample, that `mafnet` and `scenet3d` read"
    )
    descriptors: Several[Descriptor] = Field(
        ("shape", "hog", "hof", "mbhx", "mbhy"),
        min_length=1,
        description="What `trajectories` learns from. Also `tdd_spatial`, `tdd_temporal`, "
        "`distance` and `angle`",
    )
    encoding: Literal["fisher", "kmeans"] = Field("fisher", description="Of those descriptors")
    codebook_size: int = Field(64, ge=1, le=8192, description="Gaussians or centres, for each")
    svm_cost: float = Field(100, gt=0, description="The linear SVM's C")

    def in_profile(self, profile: str) -> Self:
        usual = VGG_19 if profile == "full" else RESNET_18
        return self.model_copy(update={"backbone": self.backbone or usual})

    @property
    def stored_steps(self) -> int:
        """Finer than `steps`, so that random crops of a sample see different moments."""
        return 8 * self.steps // 3
