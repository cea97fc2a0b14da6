import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from numpy.typing import NDArray

from motionmill.synthetic import ACTIVITIES, Actor, Scene, render_dataset, write_video

NOSE, LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_WRIST, RIGHT_WRIST = 0, 5, 6, 9, 10
ACTOR = Actor.random(1)


def read_video(path: Path) -> tuple[list[float], NDArray[np.int64]]:
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        images = np.array([frame.to_ndarray(format="rgb24") for frame in frames], dtype=np.int64)
    return [frame.time for frame in frames], images


def test_an_image_depends_only_on_its_arguments() -> None:
    used = Scene(Actor.random(3), "walk", take=2)
    used.image(9.0)[:] = 0
    used.background[:] = 0
    image = used.image(1.5)
    assert image.shape == (240, 320, 3)
    assert image.dtype == np.uint8
    assert np.array_equal(image, Scene(Actor.random(3), "walk", take=2).image(1.5))
    assert image.any(axis=2).all()


def test_actors_and_takes_differ() -> None:
    scenes = [Scene(Actor.random(seed), "wave", take) for seed, take in product((1, 2, 3), (1, 2))]
    for one, other in combinations(scenes, 2):
        assert np.abs(one.truth(0).joints_px - other.truth(0).joints_px).max() > 2
        assert np.array_equal(one.background, other.background) == (one.actor == other.actor)


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_every_activity_moves(activity: str) -> None:
    scene = Scene(ACTOR, activity)
    joints_px = np.array([scene.truth(time_s).joints_px for time_s in np.arange(0, 3, 0.3)])
    assert np.ptp(joints_px, axis=0).max() > 10


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_the_person_stays_in_frame_with_joints_on_the_mask(activity: str) -> None:
    for seed, take, time_s in product(range(5), (1, 2), (0, 0.7, 1800.3)):
        truth = Scene(Actor.random(seed), activity, take).truth(time_s)
        assert truth.mask.sum() == truth.mask[2:-2, 2:-2].sum() > 500
        assert truth.joints_px.shape == (17, 2)
        columns, rows = truth.joints_px.astype(int).T
        assert truth.mask[rows, columns].all()


@pytest.mark.parametrize("size", [(320, 240), (180, 320), (640, 360)])
def test_the_mask_covers_what_was_drawn(size: tuple[int, int]) -> None:
    scene = Scene(ACTOR, "jumping_jacks", size=size)
    drawn = (scene.image(0.4) != scene.background).any(axis=2)
    mask = scene.truth(0.4).mask
    with_soft_edge = cv2.dilate(mask.astype(np.uint8), np.ones((5, 5), np.uint8)).astype(bool)
    assert mask.shape == size[::-1]
    assert drawn[mask].mean() > 0.99
    assert with_soft_edge[drawn].all()


def test_the_person_stands_at_their_distance_in_front_of_the_room() -> None:
    truth = Scene(ACTOR, "wave").truth(0)
    assert truth.depth_m.dtype == np.float32
    assert np.median(truth.depth_m[truth.mask]) == pytest.approx(ACTOR.distance_m, abs=0.25)
    # The camera is level, so the room's depth is the same all along a row.
    room_m = np.broadcast_to(truth.depth_m[:, :1], truth.mask.shape)
    assert np.array_equal(truth.depth_m < room_m, truth.mask)


@pytest.mark.parametrize(("left_handed", "raised"), [(True, LEFT_WRIST), (False, RIGHT_WRIST)])
def test_left_and_right_are_the_persons_own(left_handed: bool, raised: int) -> None:
    x_px, y_px = Scene(replace(ACTOR, left_handed=left_handed), "wave").truth(0).joints_px.T
    assert x_px[RIGHT_SHOULDER] < x_px[NOSE] < x_px[LEFT_SHOULDER]
    assert y_px[raised] < y_px[LEFT_SHOULDER]


def test_an_unknown_activity_is_refused_with_the_choices() -> None:
    with pytest.raises(ValueError, match=r"'juggle'.*wave"):
        Scene(ACTOR, "juggle")


def test_a_video_keeps_its_images_and_times_and_repeats_byte_for_byte(tmp_path: Path) -> None:
    images = [Scene(ACTOR, "walk").image(index / 12.5) for index in range(10)]
    for name in ("a.mp4", "b.mp4"):
        write_video(tmp_path / name, iter(images), fps=12.5)
    times_s, decoded = read_video(tmp_path / "a.mp4")
    assert times_s == pytest.approx(np.arange(10) / 12.5)
    assert np.abs(decoded - images).mean() < 4
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()


def test_an_interrupted_video_leaves_no_file(tmp_path: Path) -> None:
    def images() -> Iterator[NDArray[np.uint8]]:
        yield from [Scene(ACTOR, "bow").background] * 20
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / "clip.mp4", images(), fps=10)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("heights", "fps", "message"),
    [([], 10, "no images"), ([15], 10, "even"), ([16, 32], 10, "changed"), ([16], 0, "positive")],
)
def test_unwritable_videos_are_refused(
    tmp_path: Path, heights: list[int], fps: float, message: str
) -> None:
    images = [np.zeros((height, 16, 3), np.uint8) for height in heights]
    with pytest.raises(ValueError, match=message):
        write_video(tmp_path / "clip.mp4", images, fps)


def test_a_dataset_lists_every_clip_and_reports_progress(tmp_path: Path) -> None:
    calls: list[tuple[int, int]] = []
    labels = render_dataset(tmp_path, 2, 1, seconds=0.2, progress=lambda *call: calls.append(call))
    assert labels == tmp_path / "labels.csv"
    rows = list(csv.DictReader(labels.read_text().splitlines()))
    assert rows[0] == {"video": "actor01/wave_1.mp4", "label": "wave", "subject": "actor01"}
    assert {tmp_path / "videos" / row["video"] for row in rows} == set(tmp_path.glob("*/*/*"))
    assert calls == [(done, 12) for done in range(1, 13)]
    assert read_video(tmp_path / "videos" / rows[-1]["video"])[0] == pytest.approx([0, 0.1])


def test_a_second_render_only_fills_in_what_is_missing(tmp_path: Path) -> None:
    render_dataset(tmp_path, actors=1, takes=1, seconds=0.2)
    lost = tmp_path / "videos/actor01/bow_1.mp4"
    lost_bytes = lost.read_bytes()
    lost.unlink()
    mtimes = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*")}
    render_dataset(tmp_path, actors=1, takes=1, seconds=0.2)
    assert {path: path.stat().st_mtime_ns for path in mtimes} == mtimes
    assert lost.read_bytes() == lost_bytes
