import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import motionmill
from features.weights import weights_folder
from motionmill.cli import app, options
from pipeline.kinds import KINDS
from tests.support import QUICK_TRAINING, as_flags, cli, drifting, encode, person_clip


def invoke(line):
    return CliRunner().invoke(app, line.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("extract nowhere", "no file or folder 'nowhere'"),
        ("extract videos --set keyframe.count=4", "Did you mean 'keyframes.count'"),
        ("extract videos --set count", "KEY=VALUE"),
        ("extract videos --only poses", "Did you mean 'pose'"),
        ("extract videos --profile heavy", "profile cannot be 'heavy'"),
        ("extract videos --store videos", "not empty"),
        ("run videos --labels typo.csv", "Did you mean 'a.mp4'"),
        ("run videos --labels none.csv", "Cannot read the labels"),
        ("train --labels typo.csv", "no store"),
        ("predict videos --out a.txt", ".parquet or .csv"),
        ("export pose --out a.csv", "no store"),
        ("status", "no store"),
        ("demo .", "videos or labels of its own"),
    ],
)
def test_bad_usage_exits_with_2_says_why_and_writes_nothing(line, message):
    encode(Path("videos/a.mp4"), drifting(2))
    Path("typo.csv").write_text("video,label\naa.mp4,x")
    result = invoke(f"{line} --json")
    assert result.exit_code == 2
    assert message in result.stderr
    assert message in json.loads(result.stdout)["error"]
    assert sorted(map(str, Path().rglob("*"))) == ["typo.csv", "videos", "videos/a.mp4"]


def test_a_failure_exits_with_1_and_a_name_cannot_steer_the_terminal():
    Path("videos").mkdir()
    Path("videos/[bold]\x1b[2J.mp4").write_bytes(b"junk" * 99)
    result = invoke("extract videos --only motion")
    assert result.exit_code == 1
    assert "Extracting" in result.stderr
    for output in (result.stdout, invoke("status").stdout):
        assert "[bold]\\x1b[2J.mp4: not a readable video" in output


def test_the_demo_scores_unseen_actors_and_says_that_they_are_synthetic():
    quick = as_flags(QUICK_TRAINING | {"decode.max_fps": 2, "train.epochs": 25})
    result = CliRunner().invoke(app, ["demo", *quick])
    assert result.exit_code == 0
    assert "are synthetic" in result.stdout
    assert "zones 3," in result.stdout
    assert "subjects that it never saw: actor" in result.stdout
    assert motionmill.evaluate(store="motionmill-demo/store").accuracy > 0.6


def test_every_command_is_a_function_of_the_api():
    commands = {command.callback.__name__ for command in app.registered_commands}
    assert commands >= {"run", "discover"}
    assert all(callable(getattr(motionmill, command)) for command in commands)


def test_importing_and_reading_load_no_heavy_library():
    Path("videos").mkdir()
    motionmill.extract("videos")
    code = "import sys, motionmill; motionmill.open_store().read('pose'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "cv2", "airflow", "openvino", "av"} & set(loaded)


def test_the_help_names_every_kind_of_model():
    assert options.KINDS.split(", ") == list(KINDS)


def test_a_users_script_may_be_called_pipeline():
    encode(Path("videos/a.mp4"), drifting(2))
    script = "import motionmill\nprint(motionmill.extract('videos', only='motion').done)"
    Path("pipeline.py").write_text(script)
    assert subprocess.check_output([sys.executable, "pipeline.py"], text=True) == "1\n"


EVERY_COMMAND = """
import numpy as np, motionmill as m
quick = {"settings": {"train.epochs": 1}}
first = m.run("videos", "labels.csv", **quick).evaluation.model
m.compare("labels.csv", models="mafnet,bilstm", seeds=1, **quick)
m.weights(), m.evaluate(), m.predict("videos", out="out.csv"), m.overlay("videos/0.mp4", "0.mp4")
m.promote(m.discover().model), m.rollback(), m.export("pose", "pose.csv"), m.status()
m.forget("0.mp4", yes=True), m.prune(yes=True)
np.savez("a.npz", np.ones((5, 17, 2)) * 50)
m.import_skeletons("a.npz", layout="coco-17", fps=5, store="other")
"""


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_command_opens_a_network_socket(monkeypatch):
    monkeypatch.delenv("CI", raising=False)  # some telemetry keeps quiet under it
    monkeypatch.setenv("MOTIONMILL_WEIGHTS", str(weights_folder()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))  # so that it converts too
    rows = ["video,label,split"]
    for actor, side in enumerate(("train", "train", "test")):
        person_clip(Path(f"videos/{actor}.mp4"), actor=actor, seconds=1.2)
        rows.append(f"{actor}.mp4,{actor % 2},{side}")
    Path("labels.csv").write_text("\n".join(rows))
    apart = ["unshare", "--map-root-user", "--net"]  # then there is no interface but loopback
    apart *= not subprocess.call([*apart, "true"])
    strace = ["strace", "-f", "--seccomp-bpf", "-etrace=socket,connect,sendto,execve", "-ocalls"]
    subprocess.run([*apart, *strace, sys.executable, "-c", EVERY_COMMAND], check=True)
    calls = Path("calls").read_text()
    assert "pipeline.extraction.worker" in calls
    assert not re.findall(r".*AF_INET.*", calls)


def test_a_run_checks_the_split_before_it_extracts():
    for seed, name in enumerate(("ann_sit", "ann_walk", "bo_sit", "bo_walk")):
        encode(Path(f"videos/{name}.mp4"), drifting(2, seed))
    run = ["run", "videos", "--labels={subject}_{label}"]
    assert "2 × sit\n  2 × walk" in cli(*run, "--dry-run").stdout
    assert "at most the 2 subjects" in cli(*run, "--folds=3").stderr
    assert not Path("motionmill-store").exists()
