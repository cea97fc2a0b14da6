"""Cuts a person out of a picture. Boxes are (2, 2): the top left corner, then the bottom right."""

import cv2
import numpy as np

from features.contract import Floats, Image

MARGINS_PX = (100, 200, 300)  # the least, usual and most that MAF-Net adds to a side, at 1080 lines


def joint_box(joints: Floats, picture_size_px: tuple[int, int]) -> Floats:
    """Around the joints (joints, 2), as far as they are in the picture."""
    return np.array([joints.min(axis=0), joints.max(axis=0)]).clip(0, picture_size_px)


def projection_crop(joints: Floats, picture_size_px: tuple[int, int], margin_px: float) -> Floats:
    growth = np.array([[-0.5], [0.5]]) * margin_px * picture_size_px[1] / 1080
    return np.asarray((joint_box(joints, picture_size_px) + growth).clip(0, picture_size_px))


def within(box: Floats, points: Floats) -> Floats:
    """The points' places, from 0 to 1 across the box."""
    return np.asarray((points - box[0]) / (box[1] - box[0]))


def cut(image: Image, box: Floats, picture_size_px: tuple[int, int], side_px: int) -> Image:
    """`image` is a copy of the picture at any size. Its edge is repeated outside it."""
    # A warp skips pixels, so a large person is averaged down first.
    if (shrink := np.min((box[1] - box[0]) / picture_size_px * image.shape[1::-1]) / side_px) > 1.5:
        size = np.ceil(np.divide(image.shape[1::-1], shrink)).astype(int).tolist()
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    low, high = box / picture_size_px * image.shape[1::-1]
    step = (high - low) / side_px
    to_image = np.column_stack([np.diag(step), low + step / 2 - 0.5])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(image, to_image, (side_px, side_px), None, flags, cv2.BORDER_REPLICATE)
    )
