"""The keyframe pass beside each library's stock calls, on one thread and the same keyframes.

The networks are full-sized. Where the published checkpoints are not cached, both sides get the
same random weights, whose cost differs only in how many instances they find.
"""

import pickle
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from common import cpu_timed, frames_of, report, spread_clips

from features import scene
from features.appearance import AppearanceOptions
from features.appearance.network import feature_maps
from features.contract import Runtime
from features.depth import MIDAS, DepthOptions, midas
from features.networks.backbone import as_maps, load_backbone, standardised
from features.networks.device import device, fastest_precision
from features.scene import gabor
from features.segmentation import CHECKPOINTS, SegmentationOptions
from features.weights import weights_folder

INSTANCES = 3  # that random weights are allowed to find, on both sides


def race(name, ours, peer, images, difference):
    ours(images[0]), peer(images[0])
    times_s, differences = [], []
    for image in images:
        (our_s, mine), (peer_s, theirs) = cpu_timed(ours, image), cpu_timed(peer, image)
        times_s.append((our_s, peer_s))
        differences.append(difference(mine, theirs))
    our_ms, peer_ms = 1000 * np.mean(times_s, axis=0)
    worst = f"{max(differences):.1e}"
    report(stage=name, our_ms=our_ms, peer_ms=peer_ms, ratio=peer_ms / our_ms, difference=worst)


def mask_difference(instances, masks):
    """One less the IoU, at worst."""
    assert len(instances) == len(masks) > 0
    pairs = zip(instances, masks.numpy(), strict=True)
    return max((a.mask ^ b).sum() / max((a.mask | b).sum(), 1) for a, b in pairs)


def tamed(network):
    """Random residual blocks would blow their input up, as trained ones do not."""
    for name, value in network.state_dict().items():
        if name.endswith(("bn3.weight", "conv3.norm.weight")):
            value.fill_(0.2)
    return network.eval()


def torchvision(images, folder, precision):
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    from features.segmentation import torchvision_backend as backend

    is_real = CHECKPOINTS["torchvision"].is_in(weights_folder())
    options = SegmentationOptions(backend="torchvision")
    stock = tamed(maskrcnn_resnet50_fpn(weights_backbone=None))
    if is_real:
        stock.load_state_dict(torch.load(options.checkpoint.path()))
    else:
        torch.save(stock.state_dict(), file := folder / "model.pth")
        options = options.model_copy(update={"weights": str(file), "min_score": 1e-3})
    network = backend.load(options, precision)
    stock.roi_heads.score_thresh = options.min_score
    if not is_real:
        stock.roi_heads.detections_per_img = network.roi_heads.detections_per_img = INSTANCES

    def peer(image):
        return stock([torch.from_numpy(image).permute(2, 0, 1) / 255])[0]["masks"][:, 0] > 0.5

    race("torchvision", lambda i: backend.run(network, [i])[0], peer, images, mask_difference)


def detectron2(images, folder, precision):
    from detectron2 import model_zoo
    from detectron2.engine import DefaultPredictor
    from detectron2.modeling import build_model

    from features.segmentation import detectron2_backend as backend

    options = SegmentationOptions(backend="detectron2")
    config = model_zoo.get_config(backend.CONFIG)
    config.MODEL.DEVICE = "cpu"
    if not options.checkpoint.is_in(weights_folder()):
        config.MODEL.PIXEL_STD = [58.0] * 3
        config.TEST.DETECTIONS_PER_IMAGE = INSTANCES
        arrays = {k: v.numpy() for k, v in tamed(build_model(config)).state_dict().items()}
        (file := folder / "model.pkl").write_bytes(
            pickle.dumps({"model": arrays, "__author__": ""})
        )
        (folder / "config.yaml").write_text(config.dump())
        options = options.model_copy(update={"weights": str(file), "min_score": 1e-3})
    config.MODEL.WEIGHTS = str(options.checkpoint.path())
    config.MODEL.ROI_HEADS.SCORE_THRESH_TEST = options.min_score
    stock, network = DefaultPredictor(config), backend.load(options, precision)

    def peer(image):
        return stock(image[..., ::-1])["instances"].pred_masks

    race("detectron2", lambda i: backend.run(network, [i])[0], peer, images, mask_difference)


def depth(images, folder, precision):
    from transformers import DPTForDepthEstimation, DPTImageProcessor

    sys.path.append(str(Path(__file__).parents[1]))
    from tests.networks import midas as untrained

    options = DepthOptions(precision=precision)
    if not MIDAS.is_in(weights_folder()):
        network, processor = untrained()
        for name, weight in network.named_parameters():
            if weight.ndim == 4 and not name.startswith("backbone"):  # or the output is constant
                torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
        network.head.head[4].weight.abs_()
        for part in (network, processor):
            part.save_pretrained(folder / "midas")
        options = DepthOptions(precision=precision, weights=str(folder / "midas"))
    stock = DPTForDepthEstimation.from_pretrained(options.checkpoint.path())
    processor = DPTImageProcessor.from_pretrained(options.checkpoint.path())
    race(
        "depth",
        lambda image: midas.estimate([image], options, Runtime())[0],
        lambda image: stock(**processor(image, return_tensors="pt")).predicted_depth[0].numpy(),
        images,
        lambda mine, theirs: np.abs(mine - theirs).max() / np.ptp(theirs),
    )


def appearance(images):
    """The peer is timm's own model, a crop at a time."""
    options = AppearanceOptions()
    stock = load_backbone(options.backbone, options.side_px, options.checkpoint.path())
    crops = [cv2.resize(image, (options.side_px, options.side_px)) for image in images]

    def peer(clip):
        inputs = (standardised(stock, torch.from_numpy(c).permute(2, 0, 1)[None]) for c in clip)
        return torch.cat([as_maps(stock, stock.forward_features(each)) for each in inputs]).numpy()

    race(
        "appearance, 8 crops",
        lambda clip: feature_maps(clip, options, Runtime(), len(clip)),
        peer,
        [crops[first : first + 8] for first in range(0, len(crops) - 7, 8)],
        lambda mine, theirs: np.linalg.norm(mine - theirs) / np.linalg.norm(theirs),
    )


def scenes(images):
    """The peer pools neither keypoints nor regions, and has its kernels made beforehand."""
    mask = np.ones(scene.SIZE_PX, bool)
    kernels = [gabor.kernel(*each) for each in gabor.FILTERS]
    pairs = [(each.real.astype(np.float32), each.imag.astype(np.float32)) for each in kernels]

    def peer(image):
        grey = cv2.cvtColor(scene.preprocess(image), cv2.COLOR_RGB2GRAY)
        whole = np.round(255 * grey).astype(np.uint8)
        cv2.xfeatures2d.AKAZE.create().detectAndCompute(whole, None)
        cv2.MSER.create().detectRegions(whole)
        responses = (
            [cv2.filter2D(grey, -1, each, borderType=cv2.BORDER_REFLECT) for each in pair]
            for pair in pairs
        )
        return np.ravel([cv2.meanStdDev(cv2.magnitude(*each)) for each in responses])

    race(
        "scene",
        lambda image: scene.describe(scene.preprocess(image), mask)["gabor"],
        peer,
        images,
        lambda mine, theirs: np.abs(mine / theirs - 1).max(),
    )


@torch.inference_mode()
def main(
    clips: Path, stages: str = "scene,appearance,depth,torchvision,detectron2", keyframes: int = 4
) -> None:
    torch.set_num_threads(1), cv2.setNumThreads(1), torch.manual_seed(0)
    images = [frames_of(clip, 20)[-1].image for clip in spread_clips(clips, 40)]
    report(precision=(precision := fastest_precision(device())))
    if "scene" in stages:
        scenes(images)
    if "appearance" in stages:
        appearance(images)
    for stage in (depth, torchvision, detectron2)[: 2 + bool(find_spec("detectron2"))]:
        if stage.__name__ in stages:
            with tempfile.TemporaryDirectory() as folder:
                stage(images[:keyframes], Path(folder), precision)


if __name__ == "__main__":
    typer.run(main)
