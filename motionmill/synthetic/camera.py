"""A level pinhole camera.

World coordinates are metres from the floor under the camera: x right, y up, z towards the
viewer, so depth is -z. Pixel coordinates start at the top-left corner of the top-left pixel.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CAMERA_HEIGHT_M = 1.1


@dataclass(frozen=True)
class Camera:
    width_px: int
    height_px: int

    @property
    def focal_px(self) -> float:
        """Wide enough that a frame of any shape contains the whole 4:3 view."""
        return 1.2 * min(self.height_px, 0.75 * self.width_px)

    def project(self, points_m: Floats) -> Floats:
        """(N, 3) world points to (N, 2) pixels."""
        right_and_down_m = points_m[:, :2] * (1, -1) + (0, CAMERA_HEIGHT_M)
        centre_px = np.array([self.width_px, self.height_px]) / 2
        points_px: Floats = centre_px + self.focal_px * right_and_down_m / -points_m[:, 2:]
        return points_px

    def rays(self) -> tuple[Floats, Floats]:
        """Metres right and up per metre of depth, through each pixel's centre: two (H, W)."""
        rows, columns = np.indices((self.height_px, self.width_px), dtype=np.float64) + 0.5
        right = (columns - self.width_px / 2) / self.focal_px
        up = (self.height_px / 2 - rows) / self.focal_px
        return right, up
