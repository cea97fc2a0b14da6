import pickle
import re
import shlex
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pytest
from scipy.io import savemat
from typer.main import get_command
from typer.testing import CliRunner

import motionmill
from features.layouts import UTD
from motionmill.cli import app
from motionmill.synthetic import render_routines
from pipeline.learning.model import Model
from pipeline.learning.prediction import store_predictions
from pipeline.settings import load_settings
from pipeline.sources.inputs import InputOptions
from storage.store import Store
from tests import networks
from tests.support import ROOT, as_flags, person_clip, reaching

PAGES = {page.stem: page for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
QUICK = as_flags({"train.epochs": 2, "decode.max_fps": 3, "keyframes.count": 2})


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(each, comments=True)[1:] for each in lines if each.startswith("motionmill ")
    ]


def test_the_reference_is_what_the_code_declares():
    printed = subprocess.check_output([sys.executable, ROOT / "docs/reference.py"], text=True)
    assert printed == PAGES["reference"].read_text(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES)
def test_its_commands_parse_and_its_links_lead_somewhere(page):
    for name, *words in commands(page):
        given = get_command(app).commands[name].make_context(name, words).params["set_"]
        assert load_settings(overrides=dict(each.split("=") for each in given or ()))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w-]", "", each.replace(" ", "-")) for each in headings}


def follow(page, flags=QUICK):
    """All but `airflow`, which has tests of its own, and ablations, which take minutes."""
    for words in commands(page):
        if words[0] != "airflow" and "--ablations" not in words:
            result = CliRunner().invoke(app, [*words, *flags])
            assert result.exit_code == 0, (words, result.output, result.exception)


def run_python(page, **names):
    for code in blocks(page, "python"):
        exec(code, {"motionmill": motionmill, "np": np, "duckdb": duckdb, **names})


@pytest.fixture
def clips():
    rows = ["video,label,subject"]
    for actor, subject in enumerate(("ann", "bo", "cy", "di", "ed")):
        for activity in ("wave", "squat"):
            person_clip(Path(f"videos/{subject}/{activity}.mp4"), activity, actor, seconds=1.5)
            rows.append(f"{subject}/{activity}.mp4,{activity},{subject}")
    Path("labels.csv").write_text("\n".join(rows))
    person_clip(Path("new/a.mp4"), actor=9)


def test_the_guides_to_clips_can_be_followed_one_after_another(clips):
    for page in ("data", "README", "report", "models", "store"):
        follow(page)
    store = motionmill.open_store()
    store_predictions(Model.find(Store("motionmill-store"), None), InputOptions())
    for page in ("README", "models", "store"):
        run_python(page, store=store, folder=store.path("motion"))
    assert Path("drawn.mp4").exists()


def test_the_guide_to_the_api_can_be_followed(clips):
    motionmill.extract("videos", store="store", settings={"decode.max_fps": 3})
    run_python("usage")
    assert motionmill.status("store").models


def test_the_guide_to_long_recordings_can_be_followed():
    render_routines(Path("room"), range(1, 4), stays=4, fps=3)
    follow("timelines")
    run_python("timelines")
    assert Path("timeline.vtt").read_text().startswith("WEBVTT")


def test_the_guide_to_trajectories_can_be_followed(clips):
    shutil.copytree(ROOT / "docs", "docs")
    follow("trajectories", as_flags({"decode.max_side_px": 128, "tdd.side_px": 64}))
    run_python("trajectories")
    assert len(motionmill.status().models) == 2


def test_the_guide_to_scenes_can_be_followed(clips):
    shutil.rmtree("videos/ed")
    few = {"keyframes.count": 1, "labels.skip_unknown": True}
    follow("scenes", [*QUICK, *as_flags(networks.full_settings() | few)])
    run_python("scenes", store=motionmill.open_store())
    assert motionmill.evaluate().lacks == []


def test_the_guide_to_skeletons_can_be_followed():
    for folder in ("Skeleton", "new_skeletons", "poses"):
        Path(folder).mkdir()
    for subject, (action, joint) in product(range(6), enumerate(("left_wrist", "head"))):
        joints = reaching(joint, 2 * subject + action, UTD).transpose(1, 2, 0)
        savemat(f"Skeleton/a{action}_s{subject}_t1_skeleton.mat", {"d_skel": joints})
    savemat("new_skeletons/a.mat", {"d_skel": joints + 1})
    np.savez("poses/a.npz", np.full((9, 17, 3), 0.5))
    follow("skeletons", as_flags({"train.epochs": 2}))
    assert len(pickle.loads(Path("poses.pkl").read_bytes())["annotations"]) == 12
