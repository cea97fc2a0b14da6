"""Settings of discovery. Apart, so that checking them loads no model library."""

from typing import Literal

from pydantic import Field

from features.contract import Options


class DiscoveryOptions(Options):
    zones: int = Field(0, ge=0, le=64, description="That `discovery` finds; 0 lets BIC choose")
    activities: int = Field(3, ge=1, le=16, description="The most that it tells apart in a zone")
    min_visit_s: float = Field(1, ge=0, description="A shorter visit to a region is not one")
    min_dwell_s: float = Field(2, ge=0, description="Who stops for less is passing through")
    variant: Literal["full", "paper", "global", "hybrid"] = Field(
        "full", description="How it chooses among a zone's activities"
    )
    local: Literal["pose", "shape", "hog", "hof", "mbhx", "mbhy", "distance", "angle"] = Field(
        "pose", description="The descriptor of what a person does there"
    )
