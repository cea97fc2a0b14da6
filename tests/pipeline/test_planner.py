"""Any history of a folder and of settings ends in the tables of a fresh run."""

import json
import os
import shutil
import tempfile
from contextlib import chdir
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import motionmill
from pipeline.extraction import running, worker
from tests.support import drifting, encode

names = st.sampled_from(["a.mp4", "b.mp4", "p/a.mp4"])
changes = st.one_of(
    st.tuples(st.just("write"), names, st.integers(0, 2)),
    st.tuples(st.just("rename"), names, names),
    st.tuples(st.just("delete"), names),
    st.tuples(
        st.just("set"), st.sampled_from(["decode.max_fps", "keyframes.count"]), st.integers(3, 4)
    ),
    st.tuples(st.just("prune")),
)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Also does the workers' job in this process, since starting one takes most of a run."""

    def supervise(setup, requests, *_):
        recording_pass = worker._set_up(**json.loads(json.dumps(setup)))
        for key, request in requests.items():
            yield key, worker._attempt(recording_pass, *request.values(), lambda share: None)

    folder = tmp_path_factory.mktemp("clips")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "supervise", supervise)
        yield [encode(folder / f"{n}.mp4", drifting(4 + 5 * n, n)) for n in range(3)]


@given(st.lists(st.lists(changes, min_size=1, max_size=3), min_size=2, max_size=5))
def test_runs_between_changes_end_as_one_fresh_run_does(clips, history):
    def extract(store):
        options = {"only": "keyframes", "settings": settings, "remember": True, "progress": False}
        return motionmill.extract("videos", store=store, **options)

    settings, clock = {"decode.part_s": 1}, count(1)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        (videos := Path("videos")).joinpath("p").mkdir(parents=True)
        extract("store")
        for between_runs in history:
            for change in between_runs:
                match change:
                    case "write", name, clip:
                        os.utime(shutil.copy(clips[clip], videos / name), (0, next(clock)))
                    case "rename", old, new if (videos / old).exists():
                        (videos / old).replace(videos / new)
                    case "delete", name:
                        (videos / name).unlink(missing_ok=True)
                    case "set", key, value:
                        settings[key] = value
                    case ("prune",):
                        motionmill.prune("store", yes=True)
            assert extract("store").failed == 0
        assert extract("store").done == 0
        extract("fresh")
        present = [str(path.relative_to(videos)) for path in videos.rglob("*.mp4")]
        for table in ("motion", "keyframes"):
            grown, fresh = (motionmill.open_store(each) for each in ("store", "fresh"))
            assert_frame_equal(grown.read(table, videos=present), fresh.read(table))
