import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from motionmill.cli import app
from motionmill.synthetic import render_routines
from pipeline.settings import load_settings
from tests.support import ROOT, as_flags, person_clip

PAGES = {page.stem: page for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
# In an order in which each finds what it needs. The others' need data, weights or servers.
WALKED = ("data", "README", "report", "models", "store", "timelines")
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


def test_the_guides_can_be_followed_as_they_are_written():
    rows = ["video,label,subject"]
    for actor, subject in enumerate(("ann", "bo", "cy", "di", "ed")):
        for activity in ("wave", "squat"):
            person_clip(Path(f"videos/{subject}/{activity}.mp4"), activity, actor, seconds=1.5)
            rows.append(f"{subject}/{activity}.mp4,{activity},{subject}")
    Path("labels.csv").write_text("\n".join(rows))
    person_clip(Path("new/a.mp4"), actor=9)
    render_routines(Path("room"), range(1, 4), stays=4, fps=3)
    for page in WALKED:
        if page == "timelines":
            shutil.rmtree("motionmill-store")
        for words in commands(page):
            if words[0] != "airflow" and "--ablations" not in words:
                result = CliRunner().invoke(app, [*words, *QUICK])
                assert result.exit_code == 0, (words, result.output, result.exception)
        for code in blocks(page, "python"):
            if page != "store" and "predictions" not in code:
                exec(f"import motionmill\n{code}", {})
    assert Path("timeline.vtt").read_text().startswith("WEBVTT")
