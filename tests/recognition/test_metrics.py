import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from recognition.metrics import score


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
