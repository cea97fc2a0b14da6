"""`prune` and `forget`."""

import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

import motionmill
from motionmill.cluster import steps
from motionmill.cluster.choice import Choice
from pipeline.extraction.planner import make_plan
from pipeline.workspace import Workspace
from storage.store import Store
from tests.support import cli, drifting, encode, person_clip, snapshot

SLOWER = {"decode.max_fps": 5}


def extract(**options):
    return motionmill.extract("videos", only="motion", **options)


def parts(table="*"):
    return list(Path("motionmill-store/tables").glob(f"{table}/*/*.parquet"))


@pytest.fixture
def two_versions():
    for seed, name in enumerate("ab"):
        encode(Path(f"videos/{name}.mp4"), drifting(6, seed))
    extract(), extract(settings=SLOWER, remember=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("trained")
    for actor, subject in enumerate(("annika", "boris", "carla", "dmitri")):
        for activity in ("wave", "squat"):
            person_clip(root / f"videos/{subject}_{activity}.mp4", activity, actor, seconds=0.6)
    store, videos = root / "store", root / "videos"
    motionmill.extract(videos, only="keyframes,pose", store=store)
    motionmill.train("{subject}_{label}", store=store, settings={"train.epochs": 1})
    return root


@pytest.fixture
def model(trained):
    shutil.copytree(trained / "store", "motionmill-store")
    return motionmill.evaluate().model


def test_prune_shows_and_asks_and_then_leaves_the_stores_own_rows(two_versions):
    rows, before = motionmill.open_store().read("motion"), snapshot("motionmill-store")
    for flags, answer, status in (([], "n", 2), ([], "", 2), (["--dry-run", "--yes"], "y", 0)):
        result = cli("prune", *flags, input=answer)
        assert (result.returncode, "2 files to remove" in result.stdout) == (status, True)
    assert not json.loads(cli("prune", "--json").stdout)["done"]
    assert snapshot("motionmill-store") == before
    assert "Removed 2 files" in cli("prune", input="y").stdout
    assert motionmill.open_store().read("motion").equals(rows)
    assert (extract().done, motionmill.prune().files) == (0, 0)


def test_prune_removes_replaced_rows_and_old_leftovers(two_versions):
    motionmill.prune(yes=True)
    encode(Path("videos/a.mp4"), drifting(3, 9))
    extract()
    for name in (".old", ".new"):
        Path("motionmill-store/.tmp", name).touch()
    os.utime("motionmill-store/.tmp/.old", (0, 0))
    assert motionmill.prune(yes=True).files == 2
    assert (len(parts()), Path("motionmill-store/.tmp/.new").exists()) == (2, True)


@pytest.mark.parametrize("has_run", [False, True])
def test_an_empty_or_unmounted_folder_causes_no_deletion(two_versions, has_run):
    motionmill.prune(yes=True)
    extract(settings={"decode.max_fps": 2})
    Path("videos").rename("unmounted")
    if has_run:
        Path("videos").mkdir()
        extract(settings={"decode.max_fps": 3}, remember=True)
    assert motionmill.prune(yes=True).files == (0 if has_run else 2)
    assert len(parts()) == (4 if has_run else 2)


def test_prune_spares_what_a_job_writes_even_one_that_starts_while_it_asks(two_versions):
    store = Store("motionmill-store")
    with ExitStack() as job:

        def start_a_job(listed):
            job.enter_context(store.leases.holding(table.version for table in store.tables()))
            return listed.files == 2

        result = motionmill.prune(yes=start_a_job)
        assert (result.done, result.files) == (True, 0)
        with pytest.raises(motionmill.UsageError, match="A job is writing"):
            motionmill.forget("a.mp4", yes=True)
    assert len(parts()) == 4
    assert motionmill.forget("a.mp4", yes=True).files == 2


def test_prune_spares_what_a_model_needs_until_that_model_goes(trained, model):
    motionmill.extract(trained / "videos", only="pose", settings=SLOWER, remember=True)
    assert {item["what"].split()[0] for item in motionmill.prune(yes=True).items} == {
        "motion",
        "keyframes",
    }
    assert motionmill.predict(trained / "videos")["label"].notna().all()
    with pytest.raises(motionmill.UsageError, match="in service"):
        motionmill.prune(models=model)
    newer = motionmill.train("{subject}_{label}", settings={"train.epochs": 1}).model
    motionmill.prune(models=model, yes=True)
    assert ([each["model"] for each in motionmill.status().models], len(parts("pose"))) == (
        [newer],
        8,
    )


def traces(*words):
    """The files outside `models` and `forgotten` that name any of them."""

    def text(path):
        return (
            pd.read_parquet(path).to_string()
            if path.suffix == ".parquet"
            else path.read_text("latin-1")
        )

    files = [p for p in snapshot("motionmill-store") if p.parts[1] not in ("models", "forgotten")]
    return [path for path in files if any(word in f"{path} {text(path)}" for word in words)]


def test_a_forgotten_subject_leaves_no_trace_and_stays_out(trained, model, monkeypatch):
    monkeypatch.setenv("MOTIONMILL_STORE", "motionmill-store")
    monkeypatch.setenv("MOTIONMILL_VIDEOS", str(trained / "videos"))
    steps.predict(), steps.plan(Choice.from_form({"tables": ["pose_features"]}, None))
    theirs = set(
        motionmill.open_store().read("pose").query("video.str.startswith('boris')")["recording"]
    )
    assert {path.parts[1] for path in traces("boris", *theirs)} == {
        "tables",
        "catalogue",
        "sides",
        "plans",
    }

    assert not motionmill.forget(subjects="Boris").done
    result = cli("forget", "--subject=boris", "--yes")
    assert (result.returncode, model in result.stdout) == (0, True)
    assert traces("boris", *theirs) == []
    assert motionmill.open_store().read("predictions")["video"].nunique() == 6

    names = [path.name for path in (trained / "videos").iterdir()]
    Path("labels.csv").write_text("\n".join(["video,label", *(f"{n},{n[-8:-4]}" for n in names)]))
    left_out = motionmill.train("labels.csv", folds=2, settings={"train.epochs": 1}).left_out
    assert left_out == dict.fromkeys(["boris_squat.mp4", "boris_wave.mp4"], "forgotten on request")

    shutil.copy(trained / "videos/boris_wave.mp4", "renamed.mp4")
    assert motionmill.extract("renamed.mp4").skips == {"renamed.mp4": "forgotten on request"}
    assert motionmill.extract(trained / "videos", only="pose").skipped == 2
    assert traces(*theirs) == []


def test_forgetting_a_video_takes_its_copies_and_what_it_replaced(two_versions):
    encode(Path("videos/a.mp4"), drifting(3, 9))
    shutil.copy("videos/a.mp4", "videos/copy.mp4")
    extract()
    with pytest.raises(motionmill.UsageError, match=r"Did you mean 'a\.mp4'"):
        motionmill.forget("aa.mp4", yes=True)
    result = motionmill.forget("videos/a.mp4", yes=True)
    assert (result.videos, result.files, len(parts())) == (["a.mp4", "copy.mp4"], 3, 2)
    assert Path("videos/a.mp4").exists()


def test_a_subject_is_known_by_pattern_and_labels_however_their_files_were_read():
    for seed, name in enumerate(["ann/a", "ann/b", "bo/a", "bo/b"]):
        encode(Path(f"videos/{name}.mp4"), drifting(3, seed))
    Path("videos/ann/b.mp4").rename("b.mp4")
    extract(settings={"inputs.pattern": "{subject}/*"})
    motionmill.extract(Path("b.mp4").rename("videos/ann/b.mp4"), only="motion")
    assert motionmill.forget(subjects="ann", yes=True).files == 2
    Path("labels.csv").write_text("video,label,subject\nbo/b.mp4,x,ann")
    assert motionmill.forget(subjects="ann", labels="labels.csv", yes=True).videos == ["bo/b.mp4"]
    assert motionmill.extract(encode(Path("videos/ann/c.mp4"), drifting(3, 9))).skipped == 1


def test_forgetting_a_name_spares_the_deleted_video_that_had_it_before(two_versions):
    Path("videos/a.mp4").unlink()
    extract()
    encode(Path("videos/a.mp4"), drifting(3, 9))
    extract()
    assert motionmill.forget("a.mp4", yes=True).files == 1


def test_a_file_that_has_yet_to_be_hashed_is_not_pruned_but_can_be_forgotten(two_versions):
    os.utime("videos/a.mp4", (0, 0))
    workspace = Workspace()
    make_plan(workspace.store, "videos", workspace.settings).commit(remember=None)
    assert motionmill.prune(yes=True).files == 2  # the old version's
    motionmill.forget("a.mp4", yes=True)
    assert (len(parts()), extract().skipped) == (1, 1)
