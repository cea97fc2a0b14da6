import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recognition.splits import hold_out, k_fold, linked

SIZES = st.lists(st.integers(7, 60), min_size=2, max_size=6)
SEEDS = st.integers(0, 99)


@given(SIZES, SEEDS)
def test_without_groups_class_counts_are_within_one_of_proportional(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    sides = hold_out(labels, np.arange(len(labels)), seed)
    for side, share in (("train", 0.7), ("val", 0.15), ("test", 0.15)):
        counts = np.bincount(labels[sides == side], minlength=len(sizes))
        assert np.abs(counts - share * np.array(sizes)).max() <= 1


@given(SIZES, st.integers(5, 12), SEEDS)
def test_a_group_stays_on_one_side_and_no_side_is_empty(sizes, people, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    groups = np.random.default_rng(seed).permutation(np.arange(len(labels)) % people)
    for parts, count in ((hold_out(labels, groups, seed), 3), (k_fold(labels, groups, 5, seed), 5)):
        assert len(set(parts)) == count
        assert len(set(zip(groups, parts, strict=True))) == people


def test_groups_of_one_class_each_are_stratified_too():
    people = np.arange(20).repeat(3)
    folds = k_fold(people < 5, people, 5, seed=0)
    assert np.bincount(folds[people < 5]).tolist() == [3] * 5


def test_two_groups_become_train_and_test():
    assert sorted(hold_out(["a", "a"], [0, 1], seed=0)) == ["test", "train"]


def test_the_seed_decides_the_split():
    first, again, other = (hold_out(np.zeros(40), np.arange(40), s).tolist() for s in (0, 0, 1))
    assert first == again != other


def test_sharing_either_key_links_samples():
    assert linked(["ann", "ann", "bo", "cy"], ["v1", "v2", "v2", "v3"]).tolist() == [0, 0, 0, 1]
