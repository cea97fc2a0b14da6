"""Settings of selection and training. Apart, so that checking them loads no model library."""

from typing import Literal

from pydantic import Field

from features.contract import Options, Several

TRAINING_VERSION = 1  # raise it when the same samples and settings would give another model

Descriptor = Literal[
    "shape", "hog", "hof", "mbhx", "mbhy", "tdd_spatial", "tdd_temporal", "distance", "angle"
]


class TrainOptions(Options):
    model: str = Field("bilstm", description="The kind of model")
    seed: int = Field(
        0, ge=0, lt=2**32, description="Of training, folds and the sides of new subjects"
    )
    folds: int = Field(0, ge=0, description="Cross-validate over this many folds; 0 for none")
    features: int = Field(64, ge=1, description="How many features Lasso + RFE keeps")
    steps: int = Field(24, ge=2, le=1024, description="Each sample is resampled to this length")
    layers: int = Field(3, ge=1, le=16, description="Of the Bi-LSTM")
    units: int = Field(128, ge=1, le=4096, description="In each direction of each layer")
    dropout: float = Field(0.3, ge=0, lt=1, description="Between layers and before the output")
    epochs: int = Field(50, ge=1, description="Passes over the training part")
    batch_size: int = Field(32, ge=1, description="Samples in a step")
    learning_rate: float = Field(0, ge=0, description="AdamW's peak rate; 0 for the network's own")
    size: Literal["small", "paper"] = Field("small", description="Of `scenet3d`")
    keyframes: int = Field(8, ge=1, le=256, description="Of a sample, that `scenet3d` reads")
    without: Several[Literal["keypoints", "cloud", "objects", "surfaces", "textures"]] = Field(
        (), description="Inputs that `scenet3d` leaves out"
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

    @property
    def stored_steps(self) -> int:
        """Finer than `steps`, so that random crops of a sample see different moments."""
        return 8 * self.steps // 3
