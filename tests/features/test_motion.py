import numpy as np
import pytest

from features.contract import Frame
from features.flow import FlowOptions
from features.motion import Motion
from tests.support import texture


def motion_of(shift_px, step_s=0.1, picture_size_px=(320, 240)):
    first = Frame(0, 0, texture(320, 240), picture_size_px)
    second = Frame(1, step_s, np.roll(first.image, shift_px, axis=1), picture_size_px, first)
    extractor = Motion(FlowOptions())
    return [extractor.step(frame, {})[0] for frame in (first, second)]


def test_a_shift_of_two_pixels_gives_two_and_the_first_frame_zero():
    first, second = motion_of(2)
    assert first["intensity_px"] == 0
    assert second["intensity_px"] == pytest.approx(2, rel=0.1)


def test_a_still_scene_gives_next_to_nothing():
    assert motion_of(0)[1]["intensity_px"] < 0.02


def test_units_are_pixels_of_the_whole_picture_and_real_seconds():
    row = motion_of(2, step_s=0.5, picture_size_px=(960, 720))[1]
    assert row["intensity_px"] == pytest.approx(6, rel=0.1)
    assert row["intensity_px_per_s"] == pytest.approx(12, rel=0.1)
