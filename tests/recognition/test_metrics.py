import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from recognition.metrics import roc, score
from recognition.significance import margin_95, paired_test


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_scores_agree_with_scikit_learn(pairs):
    true, predicted = zip(*pairs, strict=True)
    ours = score(true, predicted)
    macro = metrics.precision_recall_fscore_support(
        true, predicted, average="macro", zero_division=0
    )
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(true, predicted))
    assert [ours[f"macro_{n}"] for n in ("precision", "recall", "f1")] == pytest.approx(macro[:3])
    assert ours["confusion"] == metrics.confusion_matrix(true, predicted).tolist()


def test_no_answer_is_a_wrong_answer():
    result = score(["a", "a"], ["a", None])
    assert (result["accuracy"], result["macro_recall"], result["unanswered"]) == (0.5, 0.5, 1)


def test_perfect_scores_have_an_area_of_1_and_constant_ones_of_a_half():
    assert roc(list("aab"), [{"a": 0.9}, {"a": 0.6, "b": 0.4}, {"b": 0.7}])["macro_auc"] == 1
    assert roc(list("aab"), [{"a": 0.5, "b": 0.5}] * 3)["macro_auc"] == 0.5
    assert roc(list("aa"), [{"a": 1}] * 2) == {"macro_auc": None, "roc": {}}


def test_the_paired_test_and_the_interval_give_the_textbook_values():
    assert paired_test([1, 2, 3, 4, 5], [0] * 5) == pytest.approx((4.243, 0.0132), abs=5e-4)
    assert paired_test([1, 2], [1, 2]) == (0, 1)
    assert paired_test([1], [0]) == (None, None)
    assert margin_95([1, 2, 3, 4, 5]) == pytest.approx(2.776 * 2.5**0.5 / 5**0.5, abs=1e-3)
