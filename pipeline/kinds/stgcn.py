"""ST-GCN, on one person's joints."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from features.layouts import BLAZEPOSE, COCO, LAYOUTS
from pipeline.kinds.contract import Variants, leaving_out
from pipeline.kinds.network import Arrays, NetworkKind
from pipeline.kinds.reading import layout_of, read_skeletons
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import PEOPLE_TABLE
from recognition.options import TrainOptions
from recognition.skeletons import Skeleton, from_one_origin

if TYPE_CHECKING:
    from recognition.classifier import Builder


class STGCNKind(NetworkKind):
    name = "stgcn"

    @classmethod
    def ablations(cls, options: TrainOptions, tables: Collection[str]) -> Variants:
        return leaving_out(options, "augmentation")

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [PEOPLE_TABLE]

    def builder(self, *, is_new: bool) -> "Builder":
        from recognition.stgcn import STGCN

        return STGCN

    def layout_name(self) -> str:
        """Half of BlazePose's joints are details of faces, hands and feet."""
        stored = layout_of(self.sources[PEOPLE_TABLE].table)
        return COCO.name if stored == BLAZEPOSE else stored.name

    def inputs(self, samples: Sequence[Sample], selection: pa.Table | None) -> list[Arrays | None]:
        return [each and {"sequences": from_one_origin(each)} for each in self.skeletons(samples)]

    def skeletons(self, samples: Sequence[Sample]) -> list[Skeleton | None]:
        steps, layout = self.options.stored_steps, LAYOUTS[self.layout_name()]
        return read_skeletons(self.sources[PEOPLE_TABLE], samples, steps, layout)
