import numpy as np
import pytest

from features.pose import Pose, PoseOptions
from features.skeleton import COCO_IN_BLAZEPOSE
from motionmill.synthetic import Actor, Scene
from pipeline.sources.decoding import DecodeOptions, Decoder
from tests.support import as_frames, real_data

WAVING = Scene(Actor.random(1), "wave")


def poses_of(images, scale=1, **options):
    extractor = Pose(PoseOptions(**options))
    size_px = (scale * images[0].shape[1], scale * images[0].shape[0])
    frames = extractor.ahead(as_frames(images, 10, size_px))
    return [row for frame in frames for row in extractor.step(frame, {})]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("activity", ["drink", "jumping_jacks", "walk"])
def test_joints_are_near_the_truth_in_picture_pixels(activity, exact):
    scene = Scene(Actor.random(2), activity)
    errors = []
    for row in poses_of([scene.image(i / 10) for i in range(20)], scale=3, exact=exact):
        true = 3 * scene.truth(row["time_s"]).joints_px
        found = np.column_stack([row["x_px"], row["y_px"]])[COCO_IN_BLAZEPOSE]
        errors.append(np.linalg.norm(found - true, axis=1) / np.ptp(true[:, 1]))
        assert row["track"] == 0
    assert np.median(errors) < 0.025
    assert np.percentile(errors, 95) < 0.06


def test_a_room_that_somebody_has_left_gives_nulls_and_the_next_visit_a_new_track():
    visit = [WAVING.image(i / 10) for i in range(8)]
    rows = poses_of(visit + [WAVING.background] * 35 + visit)
    assert [row["track"] for row in rows] == [0] * 8 + [None] * 35 + [1] * 8
    assert rows[10]["x_px"] is None


def test_a_moment_out_of_sight_keeps_the_track():
    images = [WAVING.image(0)] * 2 + [WAVING.background] * 2 + [WAVING.image(0.3)]
    assert [row["track"] for row in poses_of(images)] == [0, 0, None, None, 0]


def hall(*placed, time_s=0.0):
    """Scenes, each with how far from the left it stands. Later ones are in front."""
    image = np.full((240, 640, 3), 190, np.uint8)
    for scene, x in placed:
        mask = scene.truth(time_s).mask
        image[:, x : x + 320][mask] = scene.image(time_s)[mask]
    return image


def tracks_of(rows):
    found = {}
    for row in rows:
        found.setdefault(row["track"], []).append(row)
    return {track: own for track, own in found.items() if track is not None}


@pytest.mark.parametrize("pace", [0, 6], ids=["one stands", "both walk"])
def test_people_who_cross_keep_their_tracks(pace):
    other = Scene(Actor.random(12), "drink")
    images = [
        hall((WAVING, 160 + pace * (i - 24)), (other, 300 - 6 * i), time_s=i / 10)
        for i in range(50)
    ]
    left, right = tracks_of(poses_of(images)).values()
    assert min(len(left), len(right)) >= 38
    assert left[-1]["x_px"].mean() > right[-1]["x_px"].mean() + 80


def test_somebody_in_other_clothes_does_not_take_over_a_track():
    other = Scene(Actor.random(2), "wave")
    images = [hall((WAVING, 100))] * 4 + [hall()] * 10 + [hall((other, 100))] * 8
    assert [row["track"] for row in poses_of(images)] == [0] * 4 + [None] * 10 + [1] * 8


def test_a_newcomer_has_rows_from_before_they_were_found():
    other = Scene(Actor.random(12), "drink")
    images = [hall((WAVING, 0))] + [hall((WAVING, 0), (other, 300))] * 9
    assert [row["frame"] for row in tracks_of(poses_of(images))[1]] == list(range(1, 10))
    assert list(tracks_of(poses_of(images, max_people=1))) == [0]


def real_tracks(name):
    with real_data(f"clips/{name}.mp4").open("rb") as file:
        extractor = Pose(PoseOptions())
        frames = extractor.ahead(Decoder(file, DecodeOptions()).part())
        rows = [row for frame in frames for row in extractor.step(frame, {})]
    return list(tracks_of(rows).values()), len({row["frame"] for row in rows})


@pytest.mark.parametrize("name", ["fall_a", "fall_b"])
def test_somebody_who_falls_stays_located_but_their_legs_are_in_doubt(name):
    [rows], frames = real_tracks(name)
    assert len(rows) > 0.9 * frames
    assert np.median([row["confidence"][25:29] for row in rows[-50:]]) < 0.3


@pytest.mark.parametrize("name", ["three_people_portrait_a", "three_people_portrait_b"])
def test_both_near_people_keep_one_track_each(name):
    tracks, frames = real_tracks(name)
    # Whether the third, small and at the left edge, is found depends on the processor's precision.
    near = [rows for rows in tracks if np.median([row["x_px"] for row in rows]) > 150]
    assert list(map(len, near)) == [frames] * 2
    assert len(tracks) <= 3


def test_each_visitor_gets_a_track_and_the_empty_room_none():
    visits_s = [(5.5, 20), (22, 45), (49.5, 70), (74, 87), (92, 120), (123, 136.5)]
    tracks, _ = real_tracks("visitors_one_by_one")
    for rows, (start_s, end_s) in zip(tracks, visits_s, strict=True):
        assert start_s < rows[0]["time_s"] < start_s + 2
        assert end_s - 2 < rows[-1]["time_s"] < end_s
