"""Depth and geometry, against shapes whose answers are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from features.depth import maps
from features.geometry import space, zernike

RNG = np.random.default_rng(0)
CAMERA = space.Camera(500, (310, 250), (640, 480))
INVERSE = RNG.uniform(size=(24, 32))


def test_distance_falls_as_inverse_depth_rises_whatever_its_scale_and_shift():
    distances = maps.distance(INVERSE, near=1, far=5)
    assert (np.diff(distances.ravel()[INVERSE.argsort(axis=None)]) <= 0).all()
    assert_allclose([distances.min(), distances.max()], [1, 5])
    assert_allclose(maps.distance(7 * INVERSE - 3, near=1, far=5), distances)


def test_confidence_is_one_over_e_at_one_deviation_and_one_on_a_flat_person():
    silhouette = np.array([True, True, False])
    assert_allclose(maps.confidence(np.array([2.0, 4, 9]), silhouette), [1 / np.e, 1 / np.e, 0])
    assert_allclose(maps.confidence(np.array([2.0, 2, 9]), silhouette), [1, 1, 0])


def test_fusion_aligns_maps_takes_the_mean_of_two_and_outvotes_a_blunder():
    unit = maps.stretched(INVERSE, INVERSE.min(), INVERSE.max())
    assert_allclose(maps.fused([INVERSE, 3 * INVERSE + 1]), unit, atol=1e-9)
    other = INVERSE + RNG.normal(0, 0.1, INVERSE.shape)
    aligned = np.polyval(np.polyfit(other.ravel(), unit.ravel(), 1), other)
    assert_allclose(maps.fused([INVERSE, other]), (unit + aligned) / 2, atol=1e-9)
    (blunder := INVERSE.copy())[5, 5] += 2
    assert maps.fused([INVERSE, INVERSE, blunder])[5, 5] == pytest.approx(unit[5, 5], abs=0.01)


def test_points_project_back_to_the_middles_of_their_cells():
    y, x = np.mgrid[10:480:20, 10:640:20]
    assert_allclose(CAMERA.project(CAMERA.points(1 + INVERSE)), np.stack([x, y], axis=-1))


def test_a_wall_and_a_floor_have_their_normals_and_one_bin_each():
    wall = space.normals(CAMERA.points(np.full((24, 32), 3.0)))
    assert_allclose(wall, np.broadcast_to([0, 0, 1], (24, 32, 3)), atol=1e-12)
    rays = CAMERA.points(np.ones((24, 32)))[14:]
    floor = space.normals(rays / rays[..., 1:2])
    assert_allclose(floor, np.broadcast_to([0, 1, 0], floor.shape), atol=1e-9)
    assert space.normal_histogram(wall)[0] == space.normal_histogram(floor)[2 * 4 + 3] == 1


def test_a_joint_takes_its_depth_from_the_cloud_in_pixels_behind_the_pelvis():
    distances = np.full((24, 32), 2.0)
    distances[:4] = 1.8
    joints_px = np.tile([300.0, 300], (13, 1))
    joints_px[0] = 300, -50  # outside the picture
    joints = space.joints_on(CAMERA.points(distances).reshape(-1, 3), joints_px, CAMERA)
    assert_allclose(joints[:, 2], [-0.2 * 500 / 2] + [0] * 12)


def test_a_skeleton_has_its_pelvis_at_zero_and_a_diameter_of_one():
    unit = space.unit_skeleton(100 * RNG.normal(size=(13, 3)) + 40)
    assert_allclose(unit[space.HIPS].mean(axis=0), 0, atol=1e-12)
    assert np.linalg.norm(unit[:, None] - unit, axis=2).max() == pytest.approx(1)


def test_a_clouds_shape_ignores_its_place_and_size():
    shape = space.cloud_shape(cloud := RNG.normal(size=(99, 3)) * (1, 3, 0.5))
    assert_allclose(space.cloud_shape(5 * cloud + 2), shape)
    assert shape[[0, 3, 5]].sum() == pytest.approx(1)


def test_zernike_moments_ignore_a_quarter_turn_and_pick_out_their_own_polynomial():
    assert [zernike.radial(n, m, np.array(1.0)) for n, m in zernike.ORDERS] == [1] * 25
    values = RNG.uniform(size=(64, 64))
    assert_allclose(zernike.magnitudes(np.rot90(values)), zernike.magnitudes(values), atol=1e-5)
    radii = np.hypot(*(np.mgrid[:256, :256] - 127.5)) / 128
    expected = [order == (4, 0) for order in zernike.ORDERS]
    assert_allclose(zernike.magnitudes(6 * radii**4 - 6 * radii**2 + 1), expected, atol=0.01)
