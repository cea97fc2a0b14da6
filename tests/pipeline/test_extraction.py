"""Planning and running, through the API and real worker processes."""

import os
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import polars
import pytest

import motionmill
from storage.store import Store
from tests.support import drifting, encode, person_clip, snapshot


def extract(videos="videos", only="motion", **options):
    return motionmill.extract(videos, only=only, progress=False, **options)


def counts(result):
    return result.done, result.reused, result.skipped, result.failed


def clip(name, seed, frames=5):
    return encode(Path("videos", name), drifting(frames, seed), format="mp4")


def rows_by_video(table="motion", **options):
    return motionmill.open_store(**options).read(table).groupby("video").size().to_dict()


@pytest.fixture
def two_clips():
    clip("p1/walk.mp4", 1), clip("p2/walk.mp4", 2, frames=7)
    assert counts(extract()) == (2, 0, 0, 0)


def test_a_second_run_writes_nothing_and_reads_no_video(two_clips):
    for video in Path("videos").rglob("*.mp4"):  # reading it now would show
        stat = video.stat()
        video.write_bytes(bytes(stat.st_size))
        os.utime(video, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    before = snapshot("motionmill-store")
    assert counts(extract()) == (0, 2, 0, 0)
    assert snapshot("motionmill-store") == before
    assert rows_by_video() == {"p1/walk.mp4": 5, "p2/walk.mp4": 7}


def test_a_new_clip_costs_one_clip_and_a_dry_run_says_so(two_clips):
    clip("new.mp4", 3)
    before = snapshot("motionmill-store")
    planned = extract(dry_run=True).planned
    assert planned == [{"video": "new.mp4", "tables": ["motion"], "why": "new file"}]
    assert snapshot("motionmill-store") == before
    assert counts(extract()) == (1, 2, 0, 0)
    assert before.items() <= snapshot("motionmill-store").items()


def test_a_dry_run_makes_no_store():
    clip("a.mp4", 1)
    assert len(extract(dry_run=True).planned) == 1
    assert not Path("motionmill-store").exists()


def test_renaming_moving_and_deleting_cost_nothing_and_lose_nothing(two_clips):
    Path("videos/p1/walk.mp4").rename("videos/renamed.mp4")
    Path("videos/p2/walk.mp4").unlink()
    assert counts(extract()) == (0, 1, 0, 0)
    Path("videos").rename("moved")
    assert counts(extract("moved")) == (0, 1, 0, 0)
    assert rows_by_video() == {"renamed.mp4": 5, "p2/walk.mp4": 7}
    assert motionmill.status().files == {"done": 1}
    Path("moved/renamed.mp4").unlink()
    extract("moved")
    assert rows_by_video() == {"renamed.mp4": 5, "p2/walk.mp4": 7}


def test_a_name_used_again_after_a_deletion_hides_nothing(two_clips):
    Path("videos/p1/walk.mp4").unlink()
    extract()
    clip("p1/walk.mp4", 9, frames=3)
    extract()
    rows = {name.partition("#")[:2]: count for name, count in rows_by_video().items()}
    assert rows == {("p1/walk.mp4", ""): 3, ("p1/walk.mp4", "#"): 5, ("p2/walk.mp4", ""): 7}


def test_namesakes_from_two_folders_never_share_a_name(tmp_path):
    extract(clip("p1/walk.mp4", 1)), extract(clip("p2/walk.mp4", 2))
    assert set(rows_by_video()) == {f"{tmp_path}/videos/p{n}/walk.mp4" for n in (1, 2)}


def test_after_a_change_of_settings_deleted_footage_keeps_what_it_can():
    video = person_clip(Path("videos/a.mp4"))
    extract(only=None)
    earlier = motionmill.status().tables["keyframes"]["version"]
    video.unlink()
    changes = {"pose_features.min_confidence": 0.4, "keyframes.count": 2}
    assert extract(only=None, settings=changes, remember=True).stranded == ["a.mp4"]
    assert rows_by_video("pose_features") == {"a.mp4": 10}
    assert len(motionmill.open_store().read("keyframes", version=earlier)) == 8


def test_readers_leave_out_a_replaced_recording(two_clips):
    clip("p1/walk.mp4", 9, frames=3)
    assert extract(dry_run=True).planned[0]["why"] == "file changed"
    assert counts(extract("videos/p1")) == (1, 0, 0, 0)
    assert counts(extract()) == (0, 2, 0, 0)
    assert rows_by_video() == {"p1/walk.mp4": 3, "p2/walk.mp4": 7}


def test_the_same_bytes_are_done_once_and_reported():
    shutil.copy(clip("a.mp4", 1), "videos/b.mp4")
    result = extract()
    assert (counts(result), result.duplicates) == ((1, 1, 0, 0), [["a.mp4", "b.mp4"]])
    assert rows_by_video() == {"a.mp4": 5, "b.mp4": 5}


def test_a_keyframe_experiment_leaves_pose_and_the_stores_own_settings_alone():
    person_clip(Path("videos/a.mp4"))
    extract(only=None, settings={"keyframes.count": 6})
    before, fewer = snapshot("motionmill-store/tables"), {"keyframes.count": 3}
    result = extract(only=None, settings=fewer)
    assert (result.changes["keyframes"], result.experiment) == ("keyframes.count 6 → 3", True)
    written = snapshot("motionmill-store/tables").items() - before.items()
    assert {path.parts[2] for path, _ in written} == {
        "keyframes",
        "segmentation",
        "scene",
        "appearance",
    }
    assert counts(extract(only=None)) == (0, 1, 0, 0)
    assert rows_by_video("keyframes") == {"a.mp4": 6}
    assert rows_by_video("keyframes", settings=fewer) == {"a.mp4": 3}
    assert counts(extract(only=None, settings=fewer, remember=True)) == (0, 1, 0, 0)
    assert rows_by_video("keyframes") == {"a.mp4": 3}


def test_odd_names_work_and_clutter_is_skipped_with_reasons():
    names = ["2024-01-01T10:00.mp4", "_x.mp4", "a b%20[1].MOV", "歩く.mp4", "a::b.mp4", "-rf.mp4"]
    for seed, name in enumerate(names):
        clip(name, seed)
    for name in ("._x.mp4", "Thumbs.db"):
        Path("videos", name).write_bytes(b"clutter")
    Path("videos/empty.mp4").touch()
    Path("videos/loop").symlink_to(".")
    os.mkfifo("videos/pipe.mp4")
    result = extract(store="videos/store")
    assert counts(result) == (6, 0, 4, 0)
    assert result.skips["empty.mp4"] == "empty file"
    assert set(rows_by_video(store="videos/store")) == set(names)
    assert counts(extract(store="videos/store")) == (0, 6, 4, 0)


def test_bad_files_fail_alone_show_in_status_and_wait_for_a_change_or_a_request():
    clip("good.mp4", 1)
    Path("videos/junk.mp4").write_bytes(b"not a video" * 99)
    Path("videos/dangling.mp4").symlink_to("nowhere")
    Path(os.fsdecode(b"videos/caf\xe9.mp4")).write_bytes(b"x")
    whole = encode(Path("videos/cut.mkv"), drifting(90), codec="ffv1").read_bytes()
    Path("videos/cut.mkv").write_bytes(whole[: len(whole) // 2])
    assert counts(extract(settings={"decode.part_s": 2})) == (1, 0, 0, 4)
    problems = {each["video"]: each for each in motionmill.status().problems}
    assert problems["cut.mkv"]["status"] == "truncated"
    assert "not a readable video" in problems["junk.mp4"]["reason"]
    assert "not UTF-8" in problems["caf\\udce9.mp4"]["reason"]
    assert list(rows_by_video()) == ["good.mp4"]

    assert [each["video"] for each in extract(dry_run=True).planned] == ["dangling.mp4"]
    assert len(extract(dry_run=True, retry_failed=True).planned) == 3
    Path("videos/cut.mkv").write_bytes(whole)
    assert counts(extract()) == (1, 1, 0, 3)
    encode(Path("videos/nowhere"), drifting(3, seed=2), format="mp4")
    assert counts(extract()) == (1, 2, 1, 2)
    assert extract(dry_run=True).planned == []


def test_a_path_pattern_names_subjects_and_cameras():
    clip("007/left_walk_1.mp4", 1)
    extract(settings={"inputs.pattern": "{subject}/{camera}_*"})
    [entry] = Store("motionmill-store").catalogue.entries()
    assert (entry.subject, entry.camera) == ("007", "left")


def test_urls_name_the_same_places_as_paths(two_clips, tmp_path):
    result = extract(f"file://{tmp_path}/videos", store=f"file://{tmp_path}/motionmill-store")
    assert counts(result) == (0, 2, 0, 0)


def test_other_programs_read_a_versions_folder_as_it_is(two_clips):
    folder = motionmill.status().tables["motion"]["path"]
    assert len(pd.read_parquet(folder)) == len(polars.read_parquet(folder)) == 12
    assert duckdb.sql(f"select count(*) from '{folder}/*.parquet'").fetchall() == [(12,)]


def test_readers_take_a_window_and_get_columns_even_with_no_rows():
    clip("a.mp4", 1, frames=50), clip("b.mp4", 2)
    extract(settings={"decode.part_s": 1})
    store = motionmill.open_store()
    window = store.read("motion", videos="a.mp4", columns=["frame"], start_s=1.5, end_s=3)
    assert window.to_dict("list") == {"video": ["a.mp4"] * 15, "frame": list(range(15, 30))}
    assert list(store.read("pose").columns[:5]) == [
        "video",
        "recording",
        "frame",
        "time_s",
        "track",
    ]
    with pytest.raises(motionmill.UsageError, match="Did you mean 'motion'"):
        store.read("moton")
