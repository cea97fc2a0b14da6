"""MAF-Net, on one person's joints and their crops of the keyframes."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from features import crops
from features.backbones import backbone_weights
from features.contract import Floats, Image
from features.keyframe_pass import Keyframe
from features.weights import Fetchable
from pipeline.kinds.contract import Attention, Fitted, Variants, leaving_out
from pipeline.kinds.network import Arrays
from pipeline.kinds.reading import spread_through
from pipeline.kinds.stgcn import STGCNKind
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import PEOPLE_TABLE, by_recording
from recognition.mafnet.sizes import SIZES, Size
from recognition.options import TrainOptions
from recognition.skeletons import Skeleton, from_one_origin, most_moved

if TYPE_CHECKING:
    from recognition.classifier import Builder

_MIDDLE_FRAME = {
    "keyframes.rule": "middle",
    "keyframes.count": 1,
    "keyframes.interval_s": 60,
    "train.keyframes": 1,
}


class MAFNetKind(STGCNKind):
    name = "mafnet"

    @classmethod
    def ablations(cls, options: TrainOptions, tables: Collection[str]) -> Variants:
        others = (name for name in ("gcn", "lstm", "decision", "sum") if name != options.fusion)
        return {
            **leaving_out(options, "augmentation", "self_attention", "skeleton_attention"),
            **{f"{name} fusion": {"train.fusion": name} for name in others},
            "middle frame": _MIDDLE_FRAME,
        }

    @staticmethod
    def needs(options: TrainOptions) -> Sequence[str]:
        return [PEOPLE_TABLE, "keyframes"]

    @staticmethod
    def weights_for(options: TrainOptions) -> Sequence[Fetchable]:
        return [backbone_weights(options.backbone, options.backbone_weights)]

    def builder(self, *, is_new: bool) -> "Builder":
        from recognition.mafnet.network import MAFNet

        [pretrained] = self.weights_for(self.options)
        return partial(MAFNet, checkpoint=pretrained.path() if is_new else None)

    def inputs(self, samples: Sequence[Sample], selection: pa.Table | None) -> list[Arrays | None]:
        skeletons = dict(zip(samples, self.skeletons(samples), strict=True))
        source, size = self.sources["keyframes"], SIZES[self.options.size]

        def of_recording(together: Sequence[Sample]) -> list[Arrays | None]:
            rows = pa.concat_tables(map(source.table.read, source.parts_of(together)))
            return [(own := skeletons[each]) and inputs(each, own, rows) for each in together]

        def inputs(sample: Sample, skeleton: Skeleton, rows: pa.Table) -> Arrays:
            first_s, last_s = skeleton.times_s[[0, -1]]
            in_view = sample._replace(start_s=first_s, end_s=np.nextafter(last_s, np.inf))
            chosen = spread_through(rows["time_s"].to_numpy(), in_view, self.options.keyframes)
            views = (_view(Keyframe(r, {}), skeleton, size) for r in rows.take(chosen).to_pylist())
            pictures, landmarks = map(np.array, zip(*views, strict=True))
            sequence = from_one_origin(skeleton)
            return {"sequences": sequence, "pictures": pictures, "landmarks": landmarks}

        return by_recording(of_recording, samples)

    def attention(self, samples: Sequence[Sample], fitted: Fitted) -> list[Attention | None]:
        import torch

        from recognition.classifier import Classifier
        from recognition.fitting import batch_of

        network: Any = Classifier.from_bytes(self.builder(is_new=False), fitted.weights).network
        source, size = self.sources["keyframes"], SIZES[self.options.size]

        @torch.inference_mode()
        def of(sample: Sample, skeleton: Skeleton) -> Attention:
            rows = pa.concat_tables(map(source.table.read, source.parts_of([sample])))
            [row] = rows.take(spread_through(rows["time_s"].to_numpy(), sample, 1)).to_pylist()
            view = (
                torch.tensor(each)[None, None] for each in _view(Keyframe(row, {}), skeleton, size)
            )
            masks = network.rgb.masks(batch_of(network.rgb.precompute(*view), torch.arange(1)))
            [joints] = skeleton.at(np.array([row["time_s"]])).joints
            size_px = row["width_px"], row["height_px"]
            box = crops.projection_crop(joints, size_px, crops.MARGINS_PX[1])
            return Attention(row["time_s"], box, {k: v[0].cpu().numpy() for k, v in masks.items()})

        pairs = zip(samples, self.skeletons(samples), strict=True)
        return [skeleton and of(sample, skeleton) for sample, skeleton in pairs]


def _view(keyframe: Keyframe, skeleton: Skeleton, size: Size) -> tuple[Image, Floats]:
    """The crop, and within it the joints' box, the margin and the joint that has moved most."""
    time_s, size_px = keyframe.row["time_s"], keyframe.picture_size_px
    [joints] = skeleton.at(np.array([time_s])).joints
    margin_px = crops.MARGINS_PX[2 if size.random_margins else 1]
    box = crops.projection_crop(joints, size_px, margin_px)
    margin = box[0] + margin_px / 2 * size_px[1] / 1080
    points = [*crops.joint_box(joints, size_px), margin, joints[most_moved(skeleton, time_s)]]
    picture = crops.cut(keyframe.image, box, size_px, size.stored_px).transpose(2, 0, 1)
    return picture, crops.within(box, np.array(points)).astype(np.float32)
