"""Masks as COCO's compressed run-length strings, at the size of the picture."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from features.contract import Row

Mask = NDArray[np.bool_]


def resized(mask: Mask, size_px: tuple[int, int]) -> Mask:
    if mask.shape[::-1] == size_px:
        return mask
    method = cv2.INTER_AREA if size_px[0] < mask.shape[1] else cv2.INTER_LINEAR
    # A pixel that is half covered goes to neither of two masks, so that they stay disjoint.
    return np.asarray(cv2.resize(mask * np.uint8(255), size_px, interpolation=method) > 129)


def to_columns(mask: Mask, picture_size_px: tuple[int, int]) -> Row:
    # Transposed while it is small: COCO counts down the columns.
    upright = resized(np.ascontiguousarray(mask.T), picture_size_px[::-1]).T
    code = coco.encode(np.asfortranarray(upright.view(np.uint8)))
    x, y, width, height = coco.toBbox(code)
    box_px = [x, y, x + width, y + height] if width else None
    return {"mask": code["counts"].decode(), "box_px": box_px}


def of_row(row: Row, size_px: tuple[int, int]) -> Mask:
    """The mask of a row of `segmentation`, stretched to a width and height."""
    code = {"size": [row["height_px"], row["width_px"]], "counts": row["mask"]}
    return np.ascontiguousarray(resized(coco.decode(code).T.view(bool), size_px[::-1]).T)


def largest_part(mask: Mask) -> Mask:
    count, parts, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return parts == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax() if count > 2 else mask
