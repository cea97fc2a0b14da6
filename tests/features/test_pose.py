import numpy as np
import pytest

from features.contract import Frame
from features.pose import Pose, PoseOptions
from features.skeleton import COCO_IN_BLAZEPOSE
from motionmill.synthetic import Actor, Scene

WAVING = Scene(Actor.random(1), "wave")


def poses_of(images, scale=1, **options):
    extractor = Pose(PoseOptions(**options))
    size_px = (scale * images[0].shape[1], scale * images[0].shape[0])
    return [extractor.step(Frame(i, i / 10, im, size_px), {})[0] for i, im in enumerate(images)]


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
    visit = [WAVING.image(i / 10) for i in range(3)]
    rows = poses_of(visit + [WAVING.background] * 25 + visit)
    assert [row["track"] for row in rows] == [0] * 3 + [None] * 25 + [1] * 3
    assert rows[10]["x_px"] is None


def test_a_moment_out_of_sight_keeps_the_track():
    images = [WAVING.image(0), WAVING.background, WAVING.background, WAVING.image(0.3)]
    assert [row["track"] for row in poses_of(images)] == [0, None, None, 0]


def test_of_two_people_one_is_followed_and_the_other_never_takes_their_track():
    other = Scene(Actor.random(4), "squat")
    both = [np.hstack([WAVING.image(i / 10), other.image(i / 10)]) for i in range(10)]
    on_left = poses_of(both)[0]["x_px"].mean() < 320
    alone = [WAVING.background, other.image(1)] if on_left else [WAVING.image(1), other.background]
    rows = poses_of(both + [np.hstack(alone)] * 25)
    sides = {(row["track"], row["x_px"].mean() < 320) for row in rows if row["track"] is not None}
    assert sides == {(0, on_left), (1, not on_left)}
