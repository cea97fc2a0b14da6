import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.flow import FlowOptions, farneback
from features.flow.pyramid import Pyramid, flow_into
from tests.support import as_frames, shifted, texture


def pair(x, y, size=(160, 120)):
    picture = texture(260, 220)
    return list(
        as_frames([shifted(picture, -50, -50, size), shifted(picture, x - 50, y - 50, size)])
    )


def test_the_polynomials_of_a_quadratic_are_its_coefficients():
    y, x = np.mgrid[-8:9, -8:9]
    terms = farneback.polynomials(3 * x - 2 * y + x * x + 2 * y * y - x * y + 10)
    assert terms[8, :, 8] == pytest.approx([3, -2, 1, 2, -1], abs=1e-4)


@pytest.mark.parametrize("method", ["farneback", "dis"])
@given(x=st.floats(-5, 5), y=st.floats(-5, 5))
def test_a_shift_is_found_to_a_tenth_of_a_pixel(method, x, y):
    flow = flow_into(pair(x, y)[1], 1, FlowOptions(flow_method=method))
    assert np.median(flow, axis=(1, 2)) == pytest.approx([x, y], abs=0.1)


def test_a_coarser_flow_is_in_its_own_pixels_and_the_same_whoever_asked_first():
    alone, after_finer = pair(4, 0)[1], pair(4, 0)[1]
    flow_into(after_finer, 1, FlowOptions())
    flow_into(after_finer, 2, FlowOptions(iterations=1))
    flow = flow_into(alone, 2, FlowOptions())
    assert flow.shape == (2, 60, 80)
    assert np.median(flow[0]) == pytest.approx(2, abs=0.05)
    assert np.array_equal(flow, flow_into(after_finer, 2, FlowOptions()))
    assert flow_into(alone, 2, FlowOptions()) is flow


def test_scales_stop_at_a_short_side_of_32():
    shapes = [grey.shape for grey in Pyramid.of(pair(0, 0)[0]).greys]
    assert shapes == [(120, 160), (85, 113), (60, 80), (42, 57)]


@pytest.mark.parametrize("method", ["farneback", "dis"])
@pytest.mark.parametrize(
    "size", [(1, 1), (2, 2), (640, 1), (3, 200), (32, 32), (640, 32), (33, 640)]
)
def test_any_size_of_noise_gives_finite_flow(method, size):
    noise = np.random.default_rng(0).integers(0, 256, (2, size[1], size[0], 3), np.uint8)
    flow = flow_into(list(as_frames(noise))[1], 1, FlowOptions(flow_method=method))
    assert flow.shape == (2, size[1], size[0])
    assert np.isfinite(flow).all()


@given(seed=st.integers(0, 999), reach_px=st.sampled_from([0.9, 1.5, 6]))
def test_near_and_far_pixels_are_looked_up_alike(seed, reach_px):
    """A guess that is a hair under a whole pixel takes the one way, and the whole the other."""
    before, after = (farneback.polynomials(each.image[..., 0]) for each in pair(1, 0, (48, 40)))
    guess = np.random.default_rng(seed).uniform(-reach_px, reach_px, (2, 40, 48))
    guess[0], guess[:, [0, 1, -2, -1]], guess[..., [0, 1, -2, -1]] = 1, 0, 0
    nearly = guess * [[[1 - 1e-6]], [[1]]]
    far, near = (farneback.refine(before, after, np.float32(g), 10, 1) for g in (guess, nearly))
    assert near == pytest.approx(far, abs=0.01)
