from hypothesis import given
from hypothesis import strategies as st

from pipeline.extraction.batch import MAX_SHARDS, Count, balance
from pipeline.settings import RunOptions
from storage.catalogue import Entry

OPTIONS = RunOptions(shard_recordings=10, shard_mb=100)


def files(sizes_mb):
    return [Entry("/v", str(n), int(size * 1e6), 0) for n, size in enumerate(sizes_mb)]


@given(st.lists(st.floats(0.001, 300), max_size=200))
def test_each_file_is_in_one_shard_and_no_move_would_even_the_work_out(sizes_mb):
    shards = balance(entries := files(sizes_mb), OPTIONS)
    assert sorted(entry for shard in shards for entry in shard) == sorted(entries)
    work = [[max(entry.size_bytes / 1e6, 10) for entry in shard] for shard in shards]
    for each in work:
        assert sum(each) - min(each) <= min(map(sum, work)) + 1e-6


def test_a_long_recording_has_a_shard_to_itself():
    assert sorted(map(len, balance(files([100] + [1] * 20), OPTIONS))) == [1, 10, 10]


def test_any_number_of_recordings_stays_under_the_mapping_limit():
    shards = balance(files([1] * 50_000), OPTIONS)
    assert (len(shards), set(map(len, shards))) == (MAX_SHARDS, {48, 49})


def test_a_run_fails_on_a_large_share_of_failures_but_not_on_one_or_two():
    def fails(done, failed):
        return Count(done, failures=dict.fromkeys(range(failed))).has_many_failures(RunOptions())

    assert [fails(0, 2), fails(80, 20), fails(0, 3), fails(79, 21)] == [False, False, True, True]
