"""Paint body parts back to front. Colour and depth share the same outlines and order."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from motionmill.synthetic.actors import Rgb
from motionmill.synthetic.body import Part
from motionmill.synthetic.camera import Camera, Floats
from motionmill.synthetic.skeleton import Skeleton

_SUBPIXEL_BITS = 4
_ANGLES = np.linspace(0, 2 * np.pi, 14, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

# Ever smaller, brighter copies of an outline, moved towards the light, make it look round.
_SHADE_SIZES = (1, 0.8, 0.45)
_SHADE_BRIGHTNESS = (0.78, 0.92, 1.0)
_TOWARDS_LIGHT = np.array([-0.4, -0.4])
_SHADE_CIRCLES = np.array([size * _CIRCLE + (1 - size) * _TOWARDS_LIGHT for size in _SHADE_SIZES])


@dataclass(frozen=True)
class Shape:
    """A part as the camera sees it. The arrays have one row per ball."""

    colour: Rgb
    centres_px: Floats
    front_depths_m: Floats
    rims: NDArray[np.int32]
    """(balls, shades, points, 2) in OpenCV's fixed point. Shade 0 is the full outline."""

    def outline(self, shade: int = 0) -> cv2.typing.MatLike:
        return cv2.convexHull(self.rims[:, shade].reshape(-1, 2))


def project_parts(parts: Sequence[Part], skeleton: Skeleton, camera: Camera) -> list[Shape]:
    """Shapes in painting order, farthest first."""
    centres_m = np.array([skeleton[name] for part in parts for name in part.radii_m])
    radii_m = np.array([radius for part in parts for radius in part.radii_m.values()])
    depths_m = -centres_m[:, 2]
    centres_px = camera.project(centres_m)
    radii_px = camera.focal_px * radii_m / depths_m
    rims_px = centres_px[:, None, None] + radii_px[:, None, None, None] * _SHADE_CIRCLES
    # OpenCV puts whole coordinates at pixel centres.
    rims = np.rint((rims_px - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    fronts_m = depths_m - radii_m

    counts = np.array([len(part.radii_m) for part in parts])
    starts = counts.cumsum() - counts
    shapes = []
    for index in np.argsort(-np.add.reduceat(depths_m, starts) / counts, kind="stable"):
        balls = slice(starts[index], starts[index] + counts[index])
        shapes.append(Shape(parts[index].colour, centres_px[balls], fronts_m[balls], rims[balls]))
    return shapes


def paint_colour(image: NDArray[np.uint8], shapes: Sequence[Shape]) -> None:
    for shape in shapes:
        for shade, brightness in enumerate(_SHADE_BRIGHTNESS):
            colour = [brightness * channel for channel in shape.colour]
            cv2.fillConvexPoly(image, shape.outline(shade), colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def paint_depth(depth_m: NDArray[np.float32], shapes: Sequence[Shape]) -> None:
    """Depth runs smoothly between the fronts of a shape's balls, without their curvature."""
    for shape in shapes:
        covered = np.zeros(depth_m.shape, np.uint8)
        cv2.fillConvexPoly(covered, shape.outline(), (1,), cv2.LINE_8, _SUBPIXEL_BITS)
        rows, columns = np.divmod(np.flatnonzero(covered.view(np.bool_)), depth_m.shape[1])
        offsets_px = np.column_stack([columns, rows])[:, None] + 0.5 - shape.centres_px
        weights = 1 / (np.linalg.norm(offsets_px, axis=2) + 1e-6)
        depth_m[rows, columns] = weights @ shape.front_depths_m / weights.sum(axis=1)
