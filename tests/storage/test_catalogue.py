from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from storage.catalogue import Entry, video_names
from storage.store import Store


def entry(path="a.mp4", source="/videos", **fields):
    return Entry(source, path, 10, 1.5, **fields)


@pytest.fixture
def store():
    return Store("store")


def test_the_highest_revision_wins_whichever_was_written_last(store):
    store.catalogue.append([entry(status="done", revision=2, subject="001")])
    store.catalogue.append([entry(status="failed", revision=1)])
    assert store.catalogue.entries() == [entry(status="done", revision=2, subject="001")]


def test_a_segment_with_fewer_columns_opens(store):
    columns = {"source": ["/videos"], "path": ["a.mp4"], "size_bytes": [10], "modified_s": [1.5]}
    store.folder.publish_parquet("catalogue/1.parquet", pa.table(columns))
    assert store.catalogue.entries() == [entry()]


def test_a_file_seen_through_two_folders_has_one_state_and_one_shown_name(store):
    store.catalogue.append([entry("p1/a.mp4", recording="old")])
    store.catalogue.append([entry("a.mp4", "/videos/p1", recording="new", revision=1)])
    assert [each.recording for each in store.catalogue.entries()] == ["new", "new"]
    assert video_names(store.catalogue.entries()) == {"new": ["p1/a.mp4"]}


def test_a_deleted_file_keeps_its_name_and_a_renamed_one_does_not():
    entries = [
        entry("deleted.mp4", recording="1", present=False),
        entry("before.mp4", recording="2", present=False),
        entry("after.mp4", recording="2"),
    ]
    assert video_names(entries) == {"1": ["deleted.mp4"], "2": ["after.mp4"]}


def test_compacting_beside_writers_and_readers_loses_nothing(store):
    def write(prefix):
        for number in range(30):
            store.catalogue.append([entry(f"{prefix}{number}")])
            store.catalogue.compact()

    seen = 0
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, prefix) for prefix in "ab"]
        while not all(writer.done() for writer in writers):
            before, seen = seen, len(store.catalogue.entries())
            assert seen >= before
    assert [writer.result() for writer in writers] == [None, None]
    assert len(store.catalogue.entries()) == 60
    assert len(store.folder.names("catalogue")) < 12
