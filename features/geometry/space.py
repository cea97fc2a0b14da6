"""From distances to points, normals and a skeleton. x is right, y down and z away."""

from typing import NamedTuple

import numpy as np

from features.contract import Floats
from features.layouts import COCO, Layout

HIPS = [7, 8]  # among the 13 joints
_AZIMUTHS, _POLAR_ANGLES = 8, 4


def thirteen_in(layout: Layout) -> list[int]:
    """The nose or head, then the pairs of shoulders, elbows, wrists, hips, knees and ankles."""
    return layout.find("nose", "head", *COCO.joints[5:])


class Camera(NamedTuple):
    """In pixels of the picture."""

    focal_px: float
    centre_px: tuple[float, float]
    size_px: tuple[int, int]

    def points(self, distances: Floats) -> Floats:
        """(height, width, 3), of a map of any size that spans the picture."""
        x, y = (
            ((np.arange(cells) + 0.5) * side_px / cells - centre_px) / self.focal_px
            for cells, side_px, centre_px in zip(
                distances.shape[::-1], self.size_px, self.centre_px, strict=True
            )
        )
        return np.stack([distances * x, distances * y[:, None], distances], axis=-1)

    def project(self, points: Floats) -> Floats:
        return np.asarray(points[..., :2] / points[..., 2:] * self.focal_px + self.centre_px)


def normals(points: Floats) -> Floats:
    """Unit vectors; (0, 0, 1) on a wall that faces the camera."""
    crossed = np.cross(np.diff(points, axis=1)[:-1], np.diff(points, axis=0)[:, :-1])
    unit = crossed / np.linalg.norm(crossed, axis=-1, keepdims=True)
    return np.pad(unit, ((0, 1), (0, 1), (0, 0)), "edge")


def normal_histogram(directions: Floats) -> Floats:
    """Shares of 8 azimuths by 4 angles from the optical axis. The last takes all beyond 67.5°."""
    x, y, z = np.round(directions.reshape(-1, 3).T, 6) + 0.0  # or rounding picks a flat wall's bin
    # Bins are centred on the axes, where floors and walls point.
    azimuth = np.round(np.arctan2(y, x) / (2 * np.pi) * _AZIMUTHS).astype(int) % _AZIMUTHS
    polar = np.minimum(np.arccos(z) / (np.pi / 2) * _POLAR_ANGLES, _POLAR_ANGLES - 1).astype(int)
    bins = azimuth * _POLAR_ANGLES + polar
    return np.bincount(bins, minlength=_AZIMUTHS * _POLAR_ANGLES) / len(bins)


def joints_on(cloud: Floats, joints_px: Floats, camera: Camera) -> Floats:
    """The 13 joints with z behind the pelvis, in pixels.

    Each takes the distance of the cloud's nearest point: beside a thin limb lies the far wall.
    """
    wanted_px = np.vstack([joints_px, joints_px[HIPS].mean(axis=0)])
    gaps = ((camera.project(cloud) - wanted_px[:, None]) ** 2).sum(axis=2)
    *distances, pelvis = cloud[gaps.argmin(axis=1), 2]
    return np.column_stack([joints_px, (np.array(distances) - pelvis) * camera.focal_px / pelvis])


def unit_skeleton(joints: Floats) -> Floats:
    """(..., 13, 3) with the pelvis at 0 and a diameter of 1."""
    gaps = np.linalg.norm(joints[..., None, :] - joints[..., None, :, :], axis=-1)
    diameter = gaps.max(axis=(-1, -2), keepdims=True).clip(1e-9)
    return np.asarray((joints - joints[..., HIPS, :].mean(axis=-2, keepdims=True)) / diameter)


def cloud_shape(cloud: Floats) -> Floats:
    """Covariances xx, xy, xz, yy, yz, zz and z's quartiles, centred and at unit RMS radius."""
    centred = cloud - cloud.mean(axis=0)
    unit = centred / max(np.sqrt((centred**2).sum(axis=1).mean()), 1e-9)
    covariance = unit.T @ unit / len(unit)
    return np.concatenate([covariance[np.triu_indices(3)], np.percentile(unit[:, 2], (25, 50, 75))])
