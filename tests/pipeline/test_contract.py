"""What every extractor promises. Defining one enrols it here."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import pyarrow as pa
import pytest

from features.contract import Runtime
from features.registry import EXTRACTORS, is_in_frame_pass, with_upstream
from motionmill.synthetic import Actor, Scene, write_video
from pipeline.extraction.recording import ChangedError, RecordingPass
from pipeline.settings import load_settings
from pipeline.sources.inputs import InputOptions, list_videos, recording_id
from pipeline.versions import stored_schema, versions
from storage.store import Store
from storage.tables import Extent
from tests import networks
from tests.support import person_clip

each_table = pytest.mark.parametrize("table", EXTRACTORS)


@cache
def settings():
    quick = {"decode.part_s": 1, "trajectories.duration_s": 0.3, "tdd.side_px": 64}
    small = {"keyframes.count": 2, "depth.weights": str(networks.midas_folder())}
    return load_settings(overrides=quick | small)


def compute(video, store, only=EXTRACTORS, heartbeat=lambda share: None, threads=1):
    """Runs in this process, and returns the tables."""
    [entry] = list_videos(video, InputOptions(), "").entries
    entry = entry._replace(recording=recording_id(entry))
    tables = {
        name: Store(store).table(name, versions(settings())[name]) for name in with_upstream(only)
    }
    held = {name: table.extents().get(entry.recording, Extent()) for name, table in tables.items()}
    RecordingPass(tables, settings(), Runtime(threads)).run(entry, held, heartbeat)
    return {
        name: pa.concat_tables(map(table.read, table.complete()[entry.recording]))
        for name, table in tables.items()
    }


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return person_clip(tmp_path_factory.mktemp("clip") / "a.mp4", "walk", seconds=2.5)


@pytest.fixture(scope="module")
def full_run(clip):
    return compute(clip, clip.parent / "store")


@each_table
def test_it_describes_itself_and_its_rows_are_as_declared(table, full_run):
    extractor = EXTRACTORS[table]
    assert extractor.__doc__
    assert all(field.metadata[b"meaning"] for field in extractor.schema)
    assert all(field.description for field in extractor.options_type.model_fields.values())
    assert full_run[table].schema == stored_schema(table)
    times_s = full_run[table]["time_s"].to_pylist()
    assert times_s == sorted(times_s)
    assert times_s[-1] >= 2


@each_table
def test_alone_and_after_another_recording_it_gives_the_rows_of_a_full_run(table, clip, full_run):
    compute(person_clip(Path("other.mp4"), actor=3, seconds=0.3), "store", [table])
    assert compute(clip, "store", [table])[table] == full_run[table]


@each_table
@pytest.mark.parametrize("parts_kept", [0, 1, 2])
def test_it_resumes_at_any_part_from_stored_rows(table, parts_kept, clip, full_run):
    compute(clip, "store", [table])
    for file in sorted(Path("store/tables", table).glob("*/*.parquet"))[parts_kept:]:
        file.unlink()
    assert compute(clip, "store", [table])[table] == full_run[table]


@each_table
@pytest.mark.parametrize("frames", [1, 12])
def test_an_empty_room_or_a_single_frame_gives_the_right_rows_and_no_nan(table, frames):
    write_video(Path("empty.mp4"), [Scene(Actor.random(1), "wave").background] * frames, 10)
    person_clip(Path("person.mp4"), seconds=frames / 10)
    for video in ("empty.mp4", "person.mp4"):
        rows = compute(video, "store", [table])[table].to_pylist()
        if "start_s" in EXTRACTORS[table].schema.names:  # a row for each movement, not each frame
            assert bool(rows) == (video == "person.mp4" and frames > 1)
        else:
            assert rows
        assert all(value == value for row in rows for value in row.values())


@pytest.mark.parametrize("threads", [2, 4])
def test_the_frame_pass_does_not_depend_on_the_number_of_threads(threads, clip, full_run):
    before = cv2.getNumThreads()
    try:
        cv2.setNumThreads(threads)
        tables = compute(clip, "store", filter(is_in_frame_pass, EXTRACTORS), threads=threads)
    finally:
        cv2.setNumThreads(before)
    assert tables == {name: full_run[name] for name in tables}


def test_declaring_them_loads_no_compiler_or_network_library():
    script = "import sys, pipeline.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "features.tdd" in loaded
    assert not {"numba", "torch", "openvino", "sklearn"} & set(loaded)


def test_a_track_runs_on_across_parts(full_run):
    assert set(full_run["pose"]["track"].to_pylist()) == {0}


def test_nothing_is_published_from_a_file_that_changes_meanwhile():
    path = person_clip(Path("copying.mp4"))
    with pytest.raises(ChangedError), path.open("ab", buffering=0) as file:
        compute(path, "store", ["motion"], heartbeat=lambda share: file.write(b"\0"))
    assert not list(Path("store").rglob("*.parquet"))
