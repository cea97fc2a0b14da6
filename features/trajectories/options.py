"""The settings of `trajectories`."""

from typing import Literal

from pydantic import Field, field_validator

from features.flow import FlowOptions
from features.trajectories.layout import MAX_DURATION_S


class TrajectoryOptions(FlowOptions):
    flow_shrink: float = Field(
        1.4, ge=1, description="The scale of the finest flow, which finer scales borrow"
    )
    duration_s: float = Field(
        1,
        ge=0,
        le=MAX_DURATION_S,
        description="How long a point is followed; 0 for 15 analysed frames",
    )
    scales: int = Field(8, ge=1, description="Most scales, each √2 times coarser than the last")
    spacing_px: int = Field(5, ge=1, le=32, description="Between the points that are followed")
    camera: Literal["subtract", "warp", "fixed"] = Field(
        "subtract",
        description="`subtract`: take the camera's motion from the flow. "
        "`warp`: undo it in the frame and compute flow again. `fixed`: assume none",
    )
    corners: int = Field(
        200, gt=50, description="How many of the strongest show the camera's motion"
    )
    confirm_motion: bool = Field(
        True, description="Drop points whose images the camera's motion explains as well as flow"
    )
    block_px: int = Field(4, ge=1, description="Patches snap to a grid this fine: 1, 2, 4, 8 or 16")
    max_rows_per_s: float = Field(
        300, ge=0, description="Beyond this, rows are sampled evenly; 0 keeps all"
    )

    @field_validator("block_px")
    @classmethod
    def _check_block(cls, block_px: int) -> int:
        if 16 % block_px:
            raise ValueError("it must divide 16")
        return block_px
