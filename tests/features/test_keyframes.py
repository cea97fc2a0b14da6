import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.contract import Frame
from features.keyframes import KeyframeOptions, Keyframes, choose


def keyframes_of(motion, fps=10, **options):
    """Frame i is red to the degree i."""
    extractor, rows = Keyframes(KeyframeOptions(**options)), []
    for i, value in enumerate(motion):
        frame = Frame(i, i / fps, np.full((8, 8, 3), (i % 256, 0, 0), np.uint8), (8, 8))
        rows += extractor.step(frame, {"motion": [{"intensity_px_per_s": value}]})
    return rows + extractor.finish()


@given(st.integers(1, 9), st.integers(1, 12), st.integers(0, 99))
def test_each_time_bin_gives_its_peak(count, per_bin, seed):
    motion = np.random.default_rng(seed).random((count, per_bin))
    chosen = choose(np.arange(motion.size) / 25, motion.ravel(), count, "peak")
    assert chosen.tolist() == (motion.argmax(axis=1) + per_bin * np.arange(count)).tolist()


@given(
    st.lists(st.floats(0.01, 5), min_size=1, max_size=30),
    st.integers(1, 12),
    st.sampled_from(["peak", "ranked", "middle"]),
)
def test_every_rule_gives_the_count_in_order_however_few_or_uneven_the_frames(steps_s, count, rule):
    chosen = choose(np.cumsum(steps_s), np.array(steps_s), count, rule).tolist()
    assert len(chosen) == count
    assert chosen == sorted(chosen)
    assert set(chosen) <= set(range(len(steps_s)))


def test_the_other_rules():
    times_s, motion = np.arange(6.0), np.array([5, 0, 4, 1, 3, 2.0])
    assert choose(times_s, motion, 2, "ranked").tolist() == [0, 5]
    assert choose(times_s, motion, 2, "middle").tolist() == [1, 4]


@pytest.mark.parametrize(("seconds", "expected"), [(0.1, 8), (3, 8), (16, 8), (16.1, 9), (61, 31)])
def test_a_clip_gets_the_count_and_a_long_recording_a_steady_rate(seconds, expected):
    rows = keyframes_of(np.ones(round(seconds * 10)))
    assert [row["keyframe"] for row in rows] == list(range(expected))


def test_a_long_recording_keeps_each_intervals_peak_with_its_own_image():
    motion = np.random.default_rng(0).random((12, 20))
    rows = keyframes_of(motion.ravel())
    assert [row["frame"] for row in rows] == (motion.argmax(axis=1) + 20 * np.arange(12)).tolist()
    for row in rows:
        bgr = cv2.imdecode(np.frombuffer(row["image"], np.uint8), cv2.IMREAD_COLOR)
        assert bgr[0, 0].tolist() == pytest.approx([0, 0, row["frame"]], abs=3)
