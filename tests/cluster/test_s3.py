"""Inputs, labels and the store on a real S3 server."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import s3fs

import motionmill
from storage.files import Folder
from storage.locations import StoreError
from storage.store import Store
from tests.cluster.servers import free_port, s3_client
from tests.faults import Trial, relay_to
from tests.support import cli, drifting, encode

NAMES = ["a.mp4", "ward 3/10:00 #1 50%.mp4", "é/a::b?c=d.mp4"]


@pytest.fixture
def s3(s3_variables):
    return s3_client(s3_variables)


def test_s3_gives_the_tables_that_a_disk_gives_and_a_second_run_redoes_nothing(s3):
    for seed, name in enumerate([*NAMES, ".hidden/b.mp4"]):
        clip = encode(Path("videos", name), drifting(25, seed))
        s3.pipe_file(f"clinic/in/{name}", clip.read_bytes())
    s3.pipe_file("clinic/in2/other.mp4", b"junk")
    options = {"only": "motion", "settings": {"decode.part_s": 1}}
    store = "s3://clinic/in/store"
    first, second = (motionmill.extract("s3://clinic/in/", store=store, **options) for _ in "12")
    assert (first.done, first.failures, second.done, second.reused) == (3, {}, 0, 3)
    assert second.skips == {}
    motionmill.extract("videos", **options)
    remote, local = (motionmill.open_store(each).read("motion") for each in (store, None))
    pd.testing.assert_frame_equal(remote, local)
    assert motionmill.extract("s3://clinic/in/a.mp4", store=store, **options).reused == 1


def test_of_racing_writers_to_a_journal_none_is_lost(s3):
    def add(number):
        Store("s3://clinic/race").sides.update(lambda before: [*(before or []), number])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert sorted(Store("s3://clinic/race").sides.latest()) == list(range(12))


@pytest.mark.parametrize("place", ["videos", "store"])
@pytest.mark.parametrize("fault", ["wrong key", "no key", "no server", "no bucket"])
def test_storage_that_cannot_be_reached_is_one_line_without_credentials(s3_variables, place, fault):
    encode(Path("videos/a.mp4"), drifting(3))
    changes = {
        "wrong key": {"AWS_SECRET_ACCESS_KEY": "mistyped"},
        "no key": {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "HOME": str(Path.cwd())},
        "no server": {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
            "AWS_MAX_ATTEMPTS": "1",
        },
    }
    url = "s3://No_Such_Bucket/x" if fault == "no bucket" else "s3://clinic/x"
    places = {"videos": "videos", "store": "store", place: url}
    environment = os.environ | changes.get(fault, {})
    result = cli("extract", places["videos"], "--store", places["store"], env=environment)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert url in result.stderr
    assert s3_variables["AWS_SECRET_ACCESS_KEY"] not in result.stderr


def test_after_an_outage_at_any_moment_a_rerun_ends_as_a_clean_run_does(s3):
    trial = Trial()
    for seed in range(2):
        trial.round("outage", seed, f"s3://clinic/outage{seed}")


def test_a_recording_is_forgotten_and_stale_versions_are_pruned(s3):
    for seed in range(2):
        encode(Path(f"videos/{seed}.mp4"), drifting(5, seed))
    options = {"only": "motion", "store": (store := "s3://clinic/tidy"), "remember": True}
    motionmill.extract("videos", **options)
    motionmill.extract("videos", settings={"decode.max_fps": 5}, **options)
    assert motionmill.forget("0.mp4", store=store, yes=True).files == 2
    assert motionmill.prune(store, yes=True).files == 1
    assert len(s3.glob("clinic/tidy/tables/motion/*/*.parquet")) == 1


def test_an_upload_that_is_cut_at_any_point_leaves_the_whole_file_or_none(s3, monkeypatch):
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    server, data = os.environ["AWS_ENDPOINT_URL"], bytes(3000)
    for budget_bytes in range(500, 5000, 500):
        with relay_to(server, budget_bytes) as url, suppress(StoreError):
            monkeypatch.setenv("AWS_ENDPOINT_URL", url)
            s3fs.S3FileSystem.clear_instance_cache()
            Folder("s3://clinic/cut").publish(f"{budget_bytes}", data)
    s3fs.S3FileSystem.clear_instance_cache()
    assert {info["size"] for info in s3.ls("clinic/cut", detail=True)} == {len(data)}
