import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from features import scene
from features.scene import gabor, objects
from tests.support import texture

IMAGE = texture(256, 256)
GREY = IMAGE[..., 0].copy()
EVERYWHERE = np.ones((256, 256), bool)


def test_preprocessing_ignores_brightness_and_contrast():
    prepared = scene.preprocess(IMAGE)
    assert 0 <= prepared.min() < prepared.max() <= 1
    assert_allclose(scene.preprocess(0.3 * IMAGE + 20), prepared, atol=1e-5)
    assert not scene.preprocess(np.full_like(IMAGE, 90)).any()


@pytest.mark.parametrize(("wavelength_px", "angle_deg"), gabor.FILTERS[::5])
def test_a_grating_peaks_at_its_own_filter(wavelength_px, angle_deg):
    y, x = np.mgrid[:256, :256]
    across = x * np.cos(np.radians(angle_deg)) + y * np.sin(np.radians(angle_deg))
    means = gabor.statistics(np.cos(2 * np.pi * across / wavelength_px).astype(np.float32))[::2]
    assert gabor.FILTERS[means.argmax()] == (wavelength_px, angle_deg)


def test_the_bank_agrees_with_plain_convolution():
    def plain(kernel):
        parts = (kernel.real, kernel.imag)
        response = np.hypot(
            *(cv2.filter2D(GREY / 255, -1, p, borderType=cv2.BORDER_REFLECT) for p in parts)
        )
        return response.mean(), response.std()

    expected = np.ravel([plain(gabor.kernel(*each)) for each in gabor.FILTERS])
    assert_allclose(gabor.statistics(np.float32(GREY / 255)), expected, rtol=0.01)


def test_an_empty_mask_gives_zeros_and_no_keypoint_lies_outside_a_mask():
    found = scene.describe(scene.preprocess(IMAGE), ~EVERYWHERE)
    assert found["akaze"] + found["mser"] == [0] * 71
    (mask := EVERYWHERE.copy())[:, :128] = False
    points, _ = objects.keypoints(GREY, mask)
    assert min(point.pt[0] for point in points) >= 127.5
    assert objects.akaze(GREY, mask)[62] > 0.5


def test_regions_have_their_area_and_eccentricity_and_the_persons_are_left_out():
    grey = np.full((256, 256), 200, np.uint8)
    cv2.ellipse(grey, (60, 128), (15, 30), 0, 0, 360, 20, -1)
    cv2.circle(grey, (190, 128), 40, 20, -1)
    (mask := EVERYWHERE.copy())[:, 128:] = False
    _, area, eccentricity, *_ = objects.mser(cv2.GaussianBlur(grey, (5, 5), 1), mask)
    assert area == pytest.approx(np.pi * 15 * 30 / 256**2, rel=0.2)
    assert eccentricity == pytest.approx(np.sqrt(0.75), abs=0.03)
