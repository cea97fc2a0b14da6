"""The report and the overlay, on synthetic clips with hostile names."""

import base64
import os
import re
import shutil
import subprocess
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from bs4 import BeautifulSoup

import motionmill
from features.pose import Pose, PoseOptions
from motionmill.page.pictures import Picture
from motionmill.synthetic import Actor, Scene, write_video
from tests.support import QUICK_TRAINING, as_frames, cli, person_clip

HOSTILE = "<img src=x onerror=alert(1)> {{ 7*7 }} & é"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("made"), ["video,label,subject,split"]
    for actor in range(4):
        for activity in ("wave", "squat"):
            person_clip(root / f"videos/{activity}{actor}.mp4", activity, actor, seconds=2)
            label = "wave" if activity == "wave" or actor == 3 else HOSTILE
            rows.append(
                f"{activity}{actor}.mp4,{label},p{actor},{'train' if actor < 2 else 'test'}"
            )
    write_video(root / f"videos/{HOSTILE}.mp4", [Scene(Actor.random(1), "wave").background] * 3, 10)
    (root / "videos/junk.mp4").write_bytes(b"junk" * 99)
    (root / "labels.csv").write_text("\n".join(rows))
    motionmill.run(
        root / "videos", root / "labels.csv", store=root / "store", settings=QUICK_TRAINING
    )
    return root


@pytest.fixture
def project(made):
    shutil.copytree(made / "store", "motionmill-store")
    return made


def parsed(path):
    return BeautifulSoup(Path(path).read_text(), "html.parser")


def test_a_run_writes_a_page_that_shows_the_data_and_keeps_text_as_text(made):
    page = parsed(made / "store/report.html")
    text = " ".join(page.get_text(" ").split())
    assert "junk.mp4 failed not a readable video" in text
    assert f"{HOSTILE}.mp4 nobody was found; 0.2 s long" in text
    assert f"squat3.mp4 wave, taken for {HOSTILE}" in text
    assert all(
        each in text for each in ("distance_", "Learning", "ROC", "p3", "mask", "trajectories")
    )
    assert len(re.findall(r"\d\.\d\d s", page.table.get_text(" "))) == 8
    assert all(each["src"].startswith("data:image/jpeg") for each in page.select("[src]"))
    assert all(each["href"].startswith("#") for each in page.select("[href]"))
    assert not page.select("script, [onerror]")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_every_picture_and_chart_within_a_phones_width(made):
    probe = """<script>onload = () => document.title = [
        [...document.images].filter(each => !each.naturalWidth).length,
        [...document.querySelectorAll("polyline")].filter(each => !each.getTotalLength()).length,
        document.documentElement.scrollWidth > innerWidth, document.images.length > 9]</script>"""
    html = (made / "store/report.html").read_text()
    Path("probed.html").write_text(
        html.replace("img-src", "script-src 'unsafe-inline'; img-src") + probe
    )
    flags = "headless disable-gpu no-first-run disable-background-networking dump-dom"
    flags += " disable-component-update disable-sync no-proxy-server window-size=500,900"
    flags += " user-data-dir=profile" + " no-sandbox" * (os.geteuid() == 0)
    command = [
        "chromium",
        *(f"--{each}" for each in flags.split()),
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    dom = subprocess.check_output([*command, Path("probed.html").absolute().as_uri()], text=True)
    assert "<title>0,0,false,true</title>" in dom


def detail(image, centre, radius=9):
    x, y = np.round(centre).astype(int)
    return np.abs(
        cv2.Laplacian(image[y - radius : y + radius, x - radius : x + radius], cv2.CV_32F)
    ).mean()


@pytest.mark.parametrize("is_found", [True, False])
def test_a_face_is_blurred_whether_or_not_its_owner_was_found(is_found):
    scene, extractor = Scene(Actor.random(1), "wave"), Pose(PoseOptions())
    [frame] = extractor.ahead(as_frames([image := scene.image(0)]))
    poses, joints = extractor.step(frame, {})[:is_found], scene.truth(0).joints_px
    hidden = Picture(image, (320, 240), poses, show_faces=False).image
    assert detail(hidden, joints[0]) < 0.1 * detail(image, joints[0])
    assert (detail(hidden, joints[13], 5) > 0.8 * detail(image, joints[13], 5)) == is_found


def test_faces_are_shown_only_on_request(project):
    def sharpness(*flags):
        assert cli("report", "--out=out.html", *flags).stdout == "Report: out.html\n"
        jpeg = base64.b64decode(parsed("out.html").img["src"].partition(",")[2])
        return detail(
            cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), (160, 120), 100
        )

    assert sharpness() < 0.5 * sharpness("--show-faces")


def test_mafnets_attention_is_drawn(project):
    settings = {"train.epochs": 1, "train.keyframes": 2}
    motionmill.train(project / "labels.csv", model="mafnet", settings=settings)
    shown = [each["alt"] for each in parsed(motionmill.report()).select("img")]
    assert shown.count("self attention") == shown.count("skeleton attention") == 2


def test_what_is_forgotten_leaves_the_report(project):
    motionmill.forget(subjects="p3", yes=True)
    assert not Path("motionmill-store/report.html").exists()
    assert not re.search(r"\bp3\b|squat3", parsed(motionmill.report()).get_text(" "))


def test_an_overlay_has_the_videos_times_and_never_replaces_a_file(project):
    video = person_clip(Path("new.mp4"), seconds=1, fps=30)
    assert cli("overlay", video, "--out=drawn.mp4").returncode == 0
    with av.open("drawn.mp4") as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(15) / 15, abs=2e-3)
    red, green, blue = frames[5].to_ndarray(format="rgb24").astype(int).transpose(2, 0, 1)
    assert ((red > 180) & (green > 150) & (blue < 110)).sum() > 50
    with pytest.raises(motionmill.UsageError, match="might be footage"):
        motionmill.overlay(video, video)
