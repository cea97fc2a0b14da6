from collections import Counter
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UsageError
from pipeline.labels import Label
from pipeline.learning.samples import match
from pipeline.learning.splitting import split
from pipeline.sources.inputs import InputOptions
from recognition.options import TrainOptions
from storage.catalogue import Entry
from storage.store import Store


def stored(path, recording=None, source="/videos", **fields):
    return Entry(source, path, 1, 1, recording or path, **{"status": "done", **fields})


def matched(labels, entries=None, source=None, skip_unknown=False, pattern="", file="/"):
    entries = entries or [stored(video) for video in {label.video for label in labels}]
    extracted = {entry.recording for entry in entries if entry.status == "done"}
    options = {"source": source, "labels_file": file, "skip_unknown": skip_unknown}
    return match(labels, entries, extracted, inputs=InputOptions(pattern=pattern), **options)


def split_up(labels, folds=0, seed=0, store="store", **options):
    return split(
        matched(labels, **options), TrainOptions(folds=folds, seed=seed), Store(store).sides.update
    )


def grid(subjects=6):
    return [Label(f"{s}{label}", label, f"s{s}") for s in range(subjects) for label in "xy"]


def test_a_video_that_is_not_there_is_an_error_with_a_suggestion_unless_allowed():
    labels, entries = [Label("wlak.mp4", "x")], [stored("walk.mp4")]
    with pytest.raises(UsageError, match=r"Did you mean 'walk\.mp4'"):
        matched(labels, entries)
    assert matched(labels, entries, skip_unknown=True).left_out == {"wlak.mp4": "not in the store"}


def test_a_failed_video_is_left_out_and_one_that_waits_is_an_error():
    failed = stored("a", status="truncated", reason="cut off")
    assert matched([Label("a", "x")], [failed]).left_out == {"a": "cut off"}
    with pytest.raises(UsageError, match="Extract them first"):
        matched([Label("a", "x")], [stored("a", status="pending")])


def test_the_same_bytes_count_once_and_conflicting_labels_are_named():
    entries = [stored("a", "same"), stored("b", "same")]
    result = matched([Label("a", "x"), Label("b", "x")], entries)
    assert (len(result.samples), result.left_out) == (1, {"b": "the same bytes as a"})
    with pytest.raises(
        UsageError, match="'a' and 'b' are the same bytes, with the labels 'x' and 'y'"
    ):
        matched([Label("a", "x"), Label("b", "y")], entries)


def test_namesakes_in_other_folders_do_not_take_a_label():
    entries = [stored("a", "1", "/new"), stored("a", "2"), stored("b", "3")]
    with pytest.raises(UsageError, match="--videos"):
        matched([Label("a", "x"), Label("b", "y")], entries)
    assert matched([Label("a", "x")], entries, source="/new").samples[0].recording == "1"
    assert matched([Label("/new/a", "x")], entries).samples[0].recording == "1"


def test_labels_beside_videos_that_were_not_extracted_go_to_no_namesake(tmp_path):
    Path("a").touch()
    with pytest.raises(UsageError, match="not extracted: 'a'"):
        matched([Label("a", "x")], [stored("a")], file=tmp_path)


def test_the_order_of_the_labels_has_no_say_in_the_split():
    one, other = (split_up(grid()[::order], store=str(order)) for order in (1, -1))
    assert one == other
    assert len({(sample.subject, sample.split) for sample in one}) == 6


def test_subjects_from_paths_decide_the_split_too():
    labels = [Label(f"{label.subject}/{label.video}", label.label) for label in grid()]
    samples = split_up(labels, folds=3, pattern="{subject}/*")
    assert len({(sample.subject, sample.fold) for sample in samples}) == 6
    with pytest.raises(UsageError, match="does not match 's0/0x'"):
        matched(labels, pattern="{subject}/")


def test_without_subjects_a_recordings_intervals_stay_together():
    labels = [
        Label(f"v{v}", "xy"[t % 2], start_s=t, end_s=t + 1) for v in range(5) for t in range(4)
    ]
    samples = split_up(labels)
    assert len({(sample.video, sample.split) for sample in samples}) == 5


def test_a_given_split_is_kept_and_folds_stay_out_of_its_test_part():
    labels = [each._replace(split="test" if each.subject == "s0" else "train") for each in grid()]
    samples = split_up(labels, folds=2)
    assert {(s.subject, s.fold) for s in samples if s.split == "test"} == {("s0", None)}


@pytest.mark.parametrize(
    ("labels", "folds", "message"),
    [
        ([Label("a", "x"), Label("b", "x")], 0, "two labels"),
        ([Label("a", "x", "s"), Label("b", "y", "t")], 0, "is left to train on"),
        (grid(1), 0, "two subjects"),
        (grid(3), 4, "at most the 3 subjects"),
        ([Label("a", "x", "s", "train"), Label("b", "y", "s", "test")], 0, "'s' is in both"),
        ([Label("a", "x", None, "train", 0, 5), Label("a", "y", None, "test", 4, 9)], 0, "moments"),
    ],
)
def test_a_split_that_cannot_give_an_honest_score_is_refused(labels, folds, message):
    with pytest.raises(UsageError, match=message):
        split_up(labels, folds)


def sides_of(samples):
    return {sample.subject: sample.split for sample in samples}


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6))
def test_a_subjects_side_never_changes_as_people_join_and_the_shares_hold(arrivals):
    store, count = uuid4().hex, 2
    sides = sides_of(split_up(grid(count), store=store))
    for seed, more in enumerate(arrivals):
        count += more
        before, sides = sides, sides_of(split_up(grid(count), seed=seed, store=store))
        assert before.items() <= sides.items()
    counts = Counter(sides.values())
    assert all(abs(counts[side] - 0.15 * count) <= 1 and counts[side] for side in ("val", "test"))


def test_a_renamed_subject_keeps_their_side():
    before = split_up(grid(9))
    after = split_up([each._replace(subject=f"{each.subject[::-1]}!") for each in grid(9)], seed=5)
    assert [each.split for each in after] == [each.split for each in before]


def test_subjects_who_are_named_late_are_dealt_afresh():
    labels = [Label(f"{s}-{n}", "xy"[n % 2], f"s{s}") for s in range(14) for n in range(8)]
    split_up([each._replace(subject=None) for each in labels])
    assert Counter(sides_of(split_up(labels)).values()) == {"train": 10, "val": 2, "test": 2}


def test_a_new_recording_of_people_on_two_sides_is_only_trained_on():
    by_side = {side: subject for subject, side in sides_of(split_up(grid())).items()}
    together = [Label("both", "x", by_side[s], track=n) for n, s in enumerate(("test", "train"))]
    found = matched(grid() + together)
    samples = split(found, TrainOptions(), Store("store").sides.update)
    assert {each.split for each in samples if each.video == "both"} == {"train", "unused"}
    assert "who is in test" in found.left_out["both"]


def test_labels_of_training_subjects_alone_are_refused():
    sides = sides_of(split_up(grid()))
    with pytest.raises(UsageError, match="nobody in test"):
        split_up([each for each in grid() if sides[each.subject] == "train"])


@pytest.mark.parametrize("name", ["P1/WALK.mp4", "p1/walk", "walk.mp4", "Walk"])
def test_a_video_may_be_named_loosely_if_only_one_fits(name):
    entries = [stored("p1/walk.MP4"), stored("p1/sit.mp4")]
    found = matched([Label(name, "x")], entries)
    assert ([each.recording for each in found.samples], found.unlabelled) == (
        ["p1/walk.MP4"],
        ["p1/sit.mp4"],
    )
    with pytest.raises(UsageError, match="could be any of"):
        matched([Label(name, "x")], [*entries, stored("P1/walk.mp4")])
