"""Dense optical flow. A flow is (2, height, width): x, then y, in its own pixels."""

from typing import Literal

from pydantic import Field

from features.contract import Options


class FlowOptions(Options):
    """Tables that agree on these share their flow."""

    flow_method: Literal["farneback", "dis"] = Field(
        "farneback", description="`dis` is OpenCV's Dense Inverse Search, which misses more hands"
    )
    window_px: int = Field(10, ge=3, le=11, description="Farnebäck's Gaussian averaging window")
    iterations: int = Field(2, ge=1, le=20, description="Farnebäck's iterations at each scale")
