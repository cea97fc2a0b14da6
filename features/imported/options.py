"""The settings that say how to read skeleton files."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from features.contract import Options, Several
from features.imported.formats import FORMATS
from features.layouts import BLAZEPOSE, LAYOUTS, Layout


class SkeletonOptions(Options):
    format: str = Field("", description="Of the skeleton files that are read; none for videos")
    layout: str = Field("", description="Of their joints, unless the format fixes it")
    units: Literal["px", "m"] = Field("px", description="Of their joints, likewise")
    fps: float = Field(0, ge=0, description="Frame numbers a second, in files without times")
    axes: Several[Literal["x", "y", "z", "score"]] = Field(
        (), description="A joint's values in an `.npz` file, such as `y,x,score`"
    )
    size_px: str = Field(
        "",
        pattern=r"^([1-9]\d*x[1-9]\d*)?$",
        description="The picture's, such as `640x480`; scales coordinates that run from 0 to 1",
    )

    @field_validator("format", "layout")
    @classmethod
    def _check_name(cls, name: str, info: ValidationInfo) -> str:
        known = FORMATS if info.field_name == "format" else LAYOUTS
        if name and name not in known:
            raise ValueError(f"the {info.field_name}s are {', '.join(known)}")
        return name

    @field_validator("axes")
    @classmethod
    def _check_axes(cls, axes: tuple[str, ...]) -> tuple[str, ...]:
        if axes and (len(set(axes)) < len(axes) or not {"x", "y"} <= set(axes)):
            raise ValueError("name x and y, and nothing twice")
        return axes

    @property
    def fixed_layout(self) -> Layout | None:
        return FORMATS[self.format].layout if self.format else None

    @property
    def pose_layout(self) -> Layout:
        """That of the table `pose`, which for videos is BlazePose's."""
        if self.format and self.layout and not self.fixed_layout:
            return LAYOUTS[self.layout]
        return self.fixed_layout or BLAZEPOSE

    @property
    def pose_units(self) -> str:
        return "m" if self.fixed_layout else self.units if self.format else "px"

    @property
    def picture_size_px(self) -> list[int]:
        return [int(side) for side in self.size_px.split("x") if side]

    def recipe(self) -> dict[str, Any]:
        return super().recipe() | {"layout": self.pose_layout.name, "units": self.pose_units}
