"""Small configurations of the real architectures, trained briefly on synthetic scenes.

Each is saved in its own library's format, once, in pytest's cache folder.
"""

import fcntl
import hashlib
import pickle
from dataclasses import replace
from functools import cache, wraps
from pathlib import Path

import cv2
import numpy as np

from motionmill.synthetic import Actor, Scene

SIDE_PX = 160  # that Mask R-CNN sees
_SOURCE = Path(__file__)
_CACHE = _SOURCE.parents[1] / ".pytest_cache" / hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:8]


def once(make):
    @wraps(make)
    def folder():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with (_CACHE / f"{make.__name__}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (done := _CACHE / make.__name__).exists():
                import torch

                torch.manual_seed(0)
                (unfinished := done.with_suffix(".new")).mkdir(exist_ok=True)
                make(unfinished)
                unfinished.rename(done)
        return done

    return folder


def full_settings():
    return {
        "profile": "full",
        "segmentation.weights": str(torchvision_folder() / "model.pth"),
        "segmentation.side_px": SIDE_PX,
        "depth.weights": str(midas_folder()),
    }


@cache
def views(size):
    """Drawn large and shrunk, as keyframes are."""
    large = 3 * size[0], 3 * size[1]
    # Mostly the very take that the tests film: they check the code around a network, not its skill.
    scenes = [Scene(Actor.random(1), "wave", take, large) for take in (0, 0, 0, 1)]
    return [
        (cv2.resize(each.image(time_s), size), _shrunk(each.truth(time_s)))
        for each in scenes
        for time_s in (0, 0.2, 0.4, 0.6)
    ]


def _shrunk(truth):
    return replace(truth, mask=truth.mask[1::3, 1::3].copy(), depth_m=truth.depth_m[1::3, 1::3])


def batches(steps, count):
    """Landscape and portrait by turns."""
    rng = np.random.default_rng(0)
    for step in range(steps):
        drawn = views([(214, SIDE_PX), (SIDE_PX, 214)][step % 2])
        yield [drawn[each] for each in rng.choice(len(drawn), count)]


def box_of(mask):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return [[x, y, x + width, y + height]]


def fit(network, losses, steps, count, rate):
    import torch

    optimiser = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    network.train()
    for step, batch in enumerate(batches(steps, count)):
        if step == steps // 2:  # batches this small have statistics of their own
            for layer in network.modules():
                layer.training &= not isinstance(layer, torch.nn.BatchNorm2d)
        optimiser.zero_grad()
        losses(batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


@once
def torchvision_folder(folder):
    import torch

    from features.segmentation.torchvision_backend import build

    few = {"rpn_post_nms_top_n_train": 32, "rpn_pre_nms_top_n_train": 100}
    few |= {"box_batch_size_per_image": 24, "min_size": SIDE_PX}
    network = build([1] * 4, 8, 16, 64, norm=torch.nn.BatchNorm2d, **few)
    for stage in (network.backbone.body.layer3, network.backbone.body.layer4):
        stage.requires_grad_(False)

    def losses(batch):
        images = [torch.from_numpy(image).permute(2, 0, 1) / 255 for image, _ in batch]
        targets = [
            {
                "boxes": torch.tensor(box_of(truth.mask)).float(),
                "labels": torch.tensor([1]),
                "masks": torch.from_numpy(truth.mask[None]).byte(),
            }
            for _, truth in batch
        ]
        return sum(network(images, targets).values())

    fit(network, losses, steps=700, count=1, rate=5e-3)
    torch.save(network.state_dict(), folder / "model.pth")


@once
def detectron2_folder(folder):
    import torch
    from detectron2 import model_zoo
    from detectron2.modeling import build_model
    from detectron2.structures import BitMasks, Boxes, Instances
    from detectron2.utils.events import EventStorage

    from features.segmentation.detectron2_backend import CONFIG

    config = model_zoo.get_config(CONFIG)
    small = {
        "DEVICE": "cpu",
        "BACKBONE.FREEZE_AT": 0,
        "RESNETS.NORM": "BN",
        "RESNETS.STEM_OUT_CHANNELS": 16,
        "RESNETS.WIDTH_PER_GROUP": 8,
        "RESNETS.RES2_OUT_CHANNELS": 32,
        "FPN.OUT_CHANNELS": 16,
        "RPN.PRE_NMS_TOPK_TRAIN": 100,
        "RPN.POST_NMS_TOPK_TRAIN": 32,
        "ROI_HEADS.BATCH_SIZE_PER_IMAGE": 24,
        "ROI_BOX_HEAD.FC_DIM": 64,
        "ROI_MASK_HEAD.CONV_DIM": 16,
    }
    config.merge_from_list([each for key in small for each in (f"MODEL.{key}", small[key])])
    network = build_model(config)

    def losses(batch):
        inputs = [
            {
                "image": torch.from_numpy(image[..., ::-1].copy()).permute(2, 0, 1),
                "instances": Instances(
                    truth.mask.shape,
                    gt_boxes=Boxes(torch.tensor(box_of(truth.mask))),
                    gt_classes=torch.tensor([0]),
                    gt_masks=BitMasks(truth.mask[None]),
                ),
            }
            for image, truth in batch
        ]
        return sum(network(inputs).values())

    with EventStorage():
        fit(network, losses, steps=700, count=1, rate=5e-3)
    # As in the model zoo: frozen batch norms, and arrays in a pickle.
    config.MODEL.RESNETS.NORM = "FrozenBN"
    (folder / "config.yaml").write_text(config.dump())
    arrays = {k: v.numpy() for k, v in network.state_dict().items() if "num_batches" not in k}
    (folder / "model.pkl").write_bytes(pickle.dumps({"model": arrays, "__author__": "tests"}, 2))


def midas(side_px=256, width=96, depths=(2, 2, 6, 2), window=16, fusion=256):
    """By default, the architecture and processor of dpt-swinv2-tiny-256."""
    from transformers import DPTConfig, DPTForDepthEstimation, DPTImageProcessor, Swinv2Config

    backbone = Swinv2Config(
        image_size=side_px,
        embed_dim=width,
        depths=list(depths),
        num_heads=[3, 6, 12, 24],
        window_size=window,
        out_indices=[1, 2, 3, 4],
    )
    widths = [width * 2**stage for stage in range(4)]
    config = DPTConfig(
        backbone_config=backbone, neck_hidden_sizes=widths, fusion_hidden_size=fusion
    )
    network = DPTForDepthEstimation(config)
    network.head.head[4].bias.data.fill_(0.3)  # or the last ReLU may start dead
    return network, DPTImageProcessor(size={"height": side_px, "width": side_px})


@once
def midas_folder(folder):
    import torch

    network, processor = midas(side_px=64, width=12, depths=[1] * 4, window=2, fusion=16)

    def losses(batch):
        pixels = processor([image for image, _ in batch], return_tensors="pt")["pixel_values"]
        inverse = np.array([cv2.resize(1 / truth.depth_m, (64, 64)) for _, truth in batch])
        return (network(pixels).predicted_depth - torch.from_numpy(inverse)).square().mean().sqrt()

    fit(network, losses, steps=250, count=4, rate=4e-3)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
