import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from storage.files import Folder
from storage.locations import StoreError
from storage.store import Store


def test_the_first_writer_wins_and_the_second_succeeds():
    folder = Folder("store")
    folder.publish("a/b", b"first")
    folder.publish("a/b", b"second")
    assert folder.read("a/b") == b"first"
    assert not list(Path("store/.tmp").iterdir())


def test_a_reader_sees_whole_files_while_writers_race():
    folder = Folder("store")
    contents = [bytes([number]) * 500_000 for number in range(20)]
    folder.publish("file", contents[0])
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(folder.publish, "file", each, replace=True) for each in contents]
        while not all(write.done() for write in writes):
            assert folder.read("file") in contents
    assert [write.result() for write in writes] == [None] * 20


def publish_in_child(preamble):
    code = f"{preamble}\nfrom storage.files import *\nFolder('store').publish('a/b', b'x' * 9999)"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("event", ["os.mkdir", "os.link", "os.remove"])
def test_a_kill_at_any_step_leaves_the_whole_file_or_none(event):
    hook = (
        f"import os, sys; sys.addaudithook(lambda e, _: e == '{event}' and os.kill(os.getpid(), 9))"
    )
    assert publish_in_child(f"import storage.files\n{hook}").returncode == -9
    folder = Folder("store")
    assert [folder.read(f"a/{name}") for name in folder.names("a")] in ([], [b"x" * 9999])
    assert publish_in_child("").returncode == 0
    assert folder.read("a/b") == b"x" * 9999


def test_a_write_that_runs_out_of_room_is_a_clear_error_and_leaves_nothing():
    result = publish_in_child("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))")
    assert "StoreError: Cannot write a/b" in result.stderr
    assert not [path for path in Path("store").rglob("*") if path.is_file()]


def test_only_old_temporary_files_are_swept():
    folder = Folder("store")
    folder.publish("file", b"")
    for name in (".old", ".new"):
        Path("store/.tmp", name).touch()
    os.utime("store/.tmp/.old", (0, 0))
    folder.sweep()
    assert [path.name for path in Path("store/.tmp").iterdir()] == [".new"]


@pytest.mark.parametrize("name", ["2024-01-01T10:00", "a::b", "[1] *", "100% é"])
def test_odd_folder_names_are_just_names(name):
    Folder(name).publish("a/b", b"x")
    assert Path(name, "a/b").read_bytes() == b"x"
    assert Folder(name).names("a") == ["b"]


def test_a_folder_with_other_files_does_not_become_a_store():
    Path("thesis.tex").touch()
    with pytest.raises(StoreError, match="not empty"):
        Store(".").create()


def test_a_store_from_a_later_release_is_refused():
    Folder("store").publish_json("store.json", {"format": 2})
    with pytest.raises(StoreError, match="Upgrade"):
        Store("store")


@pytest.mark.parametrize(
    "url",
    ["s3://key:hunter2@bucket/x", "s3://key:hun/ter2@bucket", "https://host/a?Signature=hunter2"],
)
def test_credentials_in_a_url_are_refused_and_not_repeated(url):
    with pytest.raises(StoreError, match="in the environment") as refusal:
        Folder(url)
    assert "ter2" not in str(refusal.value)
