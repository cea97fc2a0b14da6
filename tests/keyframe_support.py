"""Clips whose true masks and depth are known, and comparisons with them."""

import cv2
import numpy as np
from pycocotools import mask as coco

from motionmill.synthetic import Actor, Scene, write_video

# Larger than the working size, so that masks must be carried back to the picture.
SIZES = {"landscape.mp4": (800, 600), "portrait.mp4": (600, 800)}


def film(folder, actor=1):
    scenes = {name: Scene(Actor.random(actor), "wave", size=size) for name, size in SIZES.items()}
    for name, scene in scenes.items():
        write_video(folder / name, (scene.image(i / 5) for i in range(4)), 5)
    return scenes


def mask_of(row):
    """Read by COCO's own tool."""
    return coco.decode({"size": [row.height_px, row.width_px], "counts": row.mask}).astype(bool)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def picture(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def assert_true_silhouettes(store, scenes):
    rows = store.read("segmentation")
    tracked = rows.query("kind == 'silhouette' and track == 0")
    assert len(tracked) == len(store.read("keyframes"))
    assert set(tracked["category"]) == {"person"}
    overlaps = {video: [] for video in scenes}
    for row in tracked.itertuples():
        mask = mask_of(row)
        overlaps[row.video].append(overlap(mask, scenes[row.video].truth(row.time_s).mask))
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        assert list(row.box_px) == [x, y, x + width, y + height]
        [objects] = rows.query(
            "kind == 'objects' and video == @row.video and keyframe == @row.keyframe"
        ).itertuples()
        assert not (mask_of(objects) & mask).any()
    assert min(map(np.mean, overlaps.values())) > 0.7
