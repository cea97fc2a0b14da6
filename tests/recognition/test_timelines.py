import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognition.timelines import BACKGROUND, Course, Span, score_timelines, smoothed


def spans(*given):
    return [Span(0, *each) for each in given]


def scores(true, found):
    return score_timelines([(spans(*true), spans(*found))])


@pytest.mark.parametrize(("end_s", "recall"), [(8, 0), (8.1, 1)])
def test_covering_exactly_four_fifths_is_a_miss(end_s, recall):
    assert scores([(0, 10, "a")], [(0, end_s, "a")])["interval_recall"] == recall


def test_a_true_interval_is_taken_once_and_the_background_is_no_class():
    result = scores([(0, 10, "a")], [(0, 10, "a"), (0, 9, "a"), (10, 20, BACKGROUND)])
    assert (result["interval_precision"], list(result["by_class"])) == (0.5, ["a"])


def test_a_detection_of_the_whole_video_passes_the_rule_but_not_by_iou():
    result = scores([(10, 20, "a")], [(0, 50, "a")])
    assert (result["interval_f"], result["map_0.1"], result["map_0.3"]) == (1, 1, 0)
    assert (result["frame_accuracy"], result["frame_iou"]) == (1, 0.2)


def test_average_precision_ranks_by_score():
    true = [(0, 1, "a"), (2, 3, "a")]
    found = [(0, 1, "a", 0.9), (5, 6, "a", 0.8), (2, 3, "a", 0.7)]
    assert scores(true, found)["map_0.5"] == pytest.approx((1 + 2 / 3) / 2)


intervals = st.lists(
    st.builds(
        lambda a, n, label: (a, a + n, label), *[st.integers(1, 20)] * 2, st.sampled_from("ab")
    ),
    min_size=1,
)


@given(intervals, intervals)
def test_a_classs_iou_follows_from_its_f(true, found):
    for own in scores(true, found)["by_class"].values():
        assert own["frame_iou"] == pytest.approx(own["frame_f"] / (2 - own["frame_f"]))


def test_smoothing_drops_a_doubtful_blip_and_keeps_a_real_change():
    first = np.array([0.9, 0.9, 0.4, 0.9, 0.9, 0.1, 0.1, 0.1])
    found = smoothed(3, np.arange(9.0), np.column_stack([first, 1 - first]), "ab")
    assert [each[:4] for each in found] == [(3, 0, 5, "a"), (3, 5, 8, "b")]


def test_a_model_of_two_classes_can_be_in_doubt():
    course = Course(
        np.arange(40.0), np.repeat([[0.95, 0.05], [0.55, 0.45]], 20, axis=0), ["a", "b"]
    )
    assert [span.label for span in course.spans(0, 0, 40)] == ["a", "background"]


def test_a_stretch_that_a_gap_cut_short_does_not_set_the_pace():
    def even(start_s, end_s):
        return Course(np.linspace(start_s, end_s, 11), np.full((11, 2), 0.5), ["a", "b"])

    assert len(even(0, 20).sharpened([even(0, 0.01), even(10, 20)]).times_s) == 20
