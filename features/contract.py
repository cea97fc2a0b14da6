"""What an extractor declares and does. Planning, versions, commands and docs derive from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict

from features.layouts import BLAZEPOSE, Layout
from features.weights import Fetchable

Image = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.intp]
Row = dict[str, Any]


def _split_at_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


T = TypeVar("T")
Several = Annotated[tuple[T, ...], BeforeValidator(_split_at_commas)]  # a list, or `a,b`


class Options(BaseModel):
    """A small frozen group of settings."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )

    def in_profile(self, profile: str) -> Self:
        """With the choices made that the profile decides."""
        return self

    def recipe(self) -> dict[str, Any]:
        """What of them goes into a table's version."""
        return self.model_dump(mode="json")


@dataclass(frozen=True)
class Runtime:
    """How an extractor may use the machine."""

    threads: int = 1
    batch_size: int = 1  # images that a network takes at once
    heartbeat: Callable[[], None] = lambda: None  # call it between slow steps


@dataclass
class Frame:
    """An analysed frame: upright, square-pixel, 8-bit RGB at the working size."""

    index: int  # among all the recording's frames, analysed or not
    time_s: float
    image: Image
    picture_size_px: tuple[int, int]  # width and height before shrinking to the working size
    previous: "Frame | None" = None  # the frame analysed before this one; goes back one step
    shared: dict[Any, Any] = field(default_factory=dict)  # work that several extractors need

    def scale_from(self, image: NDArray[Any]) -> Floats:
        """What turns x and y in `image`, a resized copy of this frame, into picture pixels."""
        return np.divide(self.picture_size_px, image.shape[1::-1])

    def row(self, **columns: Any) -> Row:
        return {"frame": self.index, "time_s": self.time_s, **columns}


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"meaning": meaning})


def per_frame(*columns: pa.Field) -> pa.Schema:
    return pa.schema(
        [
            column("frame", pa.int64(), "Position among all the recording's frames, from 0"),
            column("time_s", pa.float64(), "Presentation time, 0 at the first frame"),
            *columns,
        ]
    )


OptionsT = TypeVar("OptionsT", bound=Options)


class Extractor(ABC, Generic[OptionsT]):
    """Computes one table for one part of one recording.

    Each part gets a new instance. All that it knows of earlier parts is `carry`, the JSON value
    that the instance before it left in that attribute, or None in the first part. So a resumed
    recording gives the same rows as an unbroken one, and nothing leaks between recordings.
    """

    table: ClassVar[str]
    schema: ClassVar[pa.Schema]
    options_type: ClassVar[type[Options]]
    code_version: ClassVar[int]  # raise it when the same settings would give other rows
    needs: ClassVar[tuple[str, ...]] = ()
    profiles: ClassVar[tuple[str, ...]] = ("light", "full")  # in others, only when it is named
    wants_gpu: ClassVar[bool] = False  # a cluster then computes it on the `gpu` queue

    @classmethod
    def weights_for(cls, options: OptionsT) -> Sequence[Fetchable]:
        return []

    @classmethod
    def check(cls, options: OptionsT) -> None:
        """Raise, before any work, if this machine lacks something other than weights."""

    def __init__(
        self,
        options: OptionsT,
        carry: Any = None,
        runtime: Runtime | None = None,
        layout: Layout = BLAZEPOSE,
    ) -> None:
        self.options = options
        self.carry = carry
        self.runtime = runtime or Runtime()
        self.layout = layout  # of the joints in `pose`
        self.provenance: dict[str, Any] = {}  # what the hardware chose, for the file's footer
        self.start()

    def start(self) -> None:
        """Set up for a part. Load heavy libraries here, not on import."""


class FrameExtractor(Extractor[OptionsT]):
    """Sees each analysed frame once, on the decode that all extractors share."""

    def ahead(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        """The frames pass through here first. To know what comes next, hold some back.

        It may run in another thread than `step`, so it hands its results on in `Frame.shared`.
        """
        return frames

    @abstractmethod
    def step(self, frame: Frame, upstream: Mapping[str, Sequence[Row]]) -> list[Row]:
        """Rows that are now final. `upstream` has this frame's rows of each needed table."""

    def finish(self) -> list[Row]:
        """Rows that waited for the end of the part."""
        return []


class TableExtractor(Extractor[OptionsT]):
    """Works from stored rows alone, so redoing it decodes nothing."""

    @abstractmethod
    def derive(self, upstream: Mapping[str, pa.Table]) -> pa.Table:
        """This part's rows, from this part of each needed table."""
