"""The table `geometry`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pydantic import Field

from features import masks
from features.contract import Floats, Options, Row, column
from features.depth import maps
from features.geometry import space, zernike
from features.keyframe_pass import Keyframe, KeyframeExtractor, per_keyframe
from features.layouts import BLAZEPOSE
from features.pose import TRACK
from features.pose.joints import joints_px

_POINTS = 512
_VALUES = pa.list_(pa.float32())


class GeometryOptions(Options):
    focal_px: float = Field(0, ge=0, description="The camera's; 0 for the picture's width")
    centre_x_px: float = Field(0, ge=0, description="The principal point; 0 for the middle")
    centre_y_px: float = Field(0, ge=0, description="Likewise")


class Geometry(KeyframeExtractor[GeometryOptions]):
    """Each tracked person in space, and the room's surfaces. Nobody in view gives one row."""

    table = "geometry"
    options_type = GeometryOptions
    code_version = 1
    needs = ("keyframes", "pose", "segmentation", "depth")
    profiles = ("full",)
    schema = per_keyframe(
        TRACK,
        column(
            "cloud", _VALUES, f"x, y, z of up to {_POINTS} points, in the units of `depth.near`"
        ),
        column("cloud_shape", _VALUES, "6 covariances and 3 quartiles of z, at unit RMS radius"),
        column("joints", _VALUES, "x, y, z of 13 joints, with the pelvis at 0 and a diameter of 1"),
        column("normal_histogram", _VALUES, "The whole picture's, in 8 azimuths by 4 polar angles"),
        column("mean_normal", _VALUES, "x, y, z"),
        column("zernike", _VALUES, "25 magnitudes of the normals' z, up to order 8"),
    )

    def describe(self, keyframes: Sequence[Keyframe]) -> list[list[Row]]:
        return list(map(self._rows, keyframes))

    def _rows(self, keyframe: Keyframe) -> list[Row]:
        [depth] = keyframe.upstream["depth"]
        inverse = maps.from_png(depth["relative_inverse_depth"])
        camera = self._camera(*keyframe.picture_size_px)
        points = camera.points(maps.distance(inverse.astype(float), depth["near"], depth["far"]))
        normals = space.normals(points)
        room = {
            "normal_histogram": space.normal_histogram(normals).tolist(),
            "mean_normal": normals.mean(axis=(0, 1)).tolist(),
            "zernike": zernike.magnitudes(normals[..., 2]).tolist(),
        }
        silhouettes = {row["track"]: row for row in keyframe.segments("silhouette")}
        people = [
            {"track": pose["track"]}
            | self._person(pose, silhouettes.get(pose["track"]), points, camera)
            for pose in keyframe.poses
        ]
        return [room | person for person in people] or [room]

    def _person(self, pose: Row, segment: Row | None, points: Floats, camera: space.Camera) -> Row:
        if segment is None:
            return {}
        silhouette = masks.of_row(segment, (points.shape[1], len(points)))
        cloud = points[maps.confidence(points[..., 2], silhouette) >= maps.MIN_CONFIDENCE]
        if not len(cloud):
            return {}
        joints = space.joints_on(cloud, joints_px(pose)[space.thirteen_in(BLAZEPOSE)], camera)
        kept = np.linspace(0, len(cloud) - 1, min(len(cloud), _POINTS)).astype(int)
        return {
            "cloud": cloud[kept].ravel().tolist(),
            "cloud_shape": space.cloud_shape(cloud).tolist(),
            "joints": space.unit_skeleton(joints).ravel().tolist(),
        }

    def _camera(self, width_px: int, height_px: int) -> space.Camera:
        options = self.options
        centre_px = options.centre_x_px or width_px / 2, options.centre_y_px or height_px / 2
        return space.Camera(options.focal_px or width_px, centre_px, (width_px, height_px))
