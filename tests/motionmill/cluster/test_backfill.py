import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

import motionmill
from motionmill.cluster import steps
from motionmill.cluster.choice import Choice
from tests.support import drifting, encode

DAYS = {day: datetime(2026, 3, day, tzinfo=UTC) for day in (1, 2, 3)}
TIMES_S = {
    "ward [a]/midnight.mp4": DAYS[1].timestamp(),
    "ward [a]/late.mp4": DAYS[2].timestamp() - 0.5,
    "ward b/next.mp4": DAYS[2].timestamp(),
}
MIDNIGHT, LATE, NEXT = TIMES_S


@pytest.fixture(autouse=True)
def _videos():
    for seed, (name, time_s) in enumerate(TIMES_S.items()):
        os.utime(encode(Path("videos", name), drifting(3, seed)), (time_s, time_s))


def junk(*names):
    for name in names:
        Path("videos", name).write_bytes(name.encode() * 99)


@pytest.mark.parametrize(
    ("form", "interval", "paths"),
    [
        ({"pattern": None, "modified_from": None, "tables": None}, None, [MIDNIGHT, LATE, NEXT]),
        ({"pattern": "ward [a]"}, None, [MIDNIGHT, LATE]),
        ({"pattern": " */n*.mp4"}, None, [NEXT]),
        ({"modified_from": "2026-03-02"}, None, [NEXT]),
        ({"modified_before": "2026-03-02"}, None, [MIDNIGHT, LATE]),
        ({}, (DAYS[1], DAYS[2]), [MIDNIGHT, LATE]),
        ({}, (DAYS[2], DAYS[3]), [NEXT]),
        ({"pattern": "*late*"}, (DAYS[1], DAYS[2]), [LATE]),
    ],
)
def test_a_dry_run_lists_the_choice_and_writes_nothing(job, form, interval, paths):
    account, shards = steps.plan(Choice.from_form(form | {"dry_run": True}, interval))
    assert (set(account["first"]), shards) == (set(paths), [])
    assert not Path("motionmill-store").exists()


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"dryrun": True}, "Did you mean 'dry_run'"),
        ({"tables": ["pse"]}, "Did you mean 'pose'"),
        ({"pattern": "ward c"}, "No path under"),
        ({"modified_from": "3/2/26"}, "not a date"),
        ({"modified_from": "2026-03-02", "modified_before": "2026-03-01"}, "earlier than"),
    ],
)
def test_a_slip_in_the_form_is_named(job, form, message):
    with pytest.raises(motionmill.UsageError, match=message):
        job.extract(**form)


def test_only_the_chosen_tables_of_the_chosen_recordings_are_computed(job):
    assert job.extract(pattern="ward b", tables=["motion"])["done"] == 1
    held = {name: table["recordings"] for name, table in motionmill.status().tables.items()}
    assert {name: count for name, count in held.items() if count} == {"motion": 1}


def test_labels_of_recordings_that_a_backfill_left_out_hold_retraining_back(job):
    job.label([(MIDNIGHT, "x", "1"), (NEXT, "y", "2")])
    job.extract(pattern="ward b")
    assert steps.untrained() == []


def test_a_bad_recording_is_tried_once_whichever_tables_are_asked_for_and_again_on_request(job):
    junk("junk.mp4")
    first = job.extract()
    assert (first["done"], list(first["failures"]), job.fault) == (3, ["junk.mp4"], None)
    encode(Path("videos/new.mp4"), drifting(3, seed=9))
    assert job.extract(only_failed=True, tables=["motion"])["paths"] == ["junk.mp4"]
    assert job.extract()["paths"] == ["new.mp4"]


def test_many_bad_recordings_fail_the_run_but_not_the_next(job):
    junk("a.mp4", "b.mp4", "c.mp4")
    assert (job.extract(tables=["motion"])["done"], job.fault) == (3, "3 of 6 recordings failed.")
    assert (job.extract(tables=["motion"])["files"], job.fault) == (0, None)


def test_outputs_are_counted_in_the_tables_and_not_taken_on_trust(job):
    account, [shard] = steps.plan(Choice(tables=("motion",)))
    steps.extract(shard)
    next(Path(motionmill.open_store().path("motion")).iterdir()).unlink()
    count, fault = steps.count(account["batch"])
    assert (count["done"], count["missing"], "no shard said why" in fault) == (2, 1, True)


def test_videos_that_cannot_be_read_are_tried_until_they_can_but_fail_only_the_first_runs(job):
    for name in "abc":
        Path(f"videos/{name}.mp4").symlink_to(Path(f"unmounted/{name}.mp4").absolute())
    runs = [(job.extract(tables=["motion"])["failed"], bool(job.fault)) for _ in range(5)]
    assert runs == [(3, True)] * 3 + [(3, False)] * 2
    assert motionmill.status().files == {"done": 3, "unreachable": 3}
