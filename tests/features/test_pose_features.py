import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.layouts import COCO, OPENPOSE
from features.pose import Pose
from features.pose_features import NAMES, PoseFeatureOptions, PoseFeatures, body_scale
from features.skeleton import bridge, to_openpose

# Facing us: shoulders 40 px apart, and the left upper arm straight down.
BODY = np.random.default_rng(0).uniform(0, 100, (33, 2))
BODY[[11, 12, 13, 23, 24]] = [(70, 20), (30, 20), (70, 50), (60, 80), (40, 80)]


def pose_table(joints, fps=10, tracks=None, first=0):
    rows = [
        {"frame": i, "time_s": i / fps, "track": track}
        | ({} if track is None else {"x_px": j[:, 0], "y_px": j[:, 1], "confidence": np.ones(33)})
        for i, (j, track) in enumerate(zip(joints, tracks or [0] * len(joints), strict=True), first)
    ]
    return {"pose": pa.Table.from_pylist(rows, Pose.schema)}


def features_of(joints, **options):
    return PoseFeatures(PoseFeatureOptions()).derive(pose_table(joints, **options)).to_pandas()


def accelerating(frames, fps):
    """x = 40 t² px: one shoulder width × t²."""
    return [np.add(BODY, (40 * (i / fps) ** 2, 0)) for i in range(frames)]


def test_there_are_283_distinct_names():
    assert len(set(NAMES)) == len(NAMES) == 283


def test_a_still_pose_has_the_values_worked_out_by_hand():
    frame = features_of([BODY] * 4)
    row = frame.iloc[-1]
    assert frame["progress"].tolist() == [0, 0.25, 0.5, 0.75]
    assert row["distance_right_shoulder_to_left_shoulder"] == pytest.approx(1)
    assert row["distance_left_shoulder_to_left_elbow"] == pytest.approx(0.75)
    arm = "angle_left_shoulder_to_left_elbow_from_{}_rad"
    angles = [row[arm.format(name)] for name in ("horizontal", "vertical", "torso")]
    assert angles == pytest.approx([np.pi / 2, 0, 0])
    assert not frame.filter(regex="velocity|acceleration").to_numpy().any()


@given(st.floats(0.2, 8), st.floats(-500, 500), st.floats(-500, 500))
def test_moving_and_scaling_the_picture_changes_nothing(scale, dx, dy):
    joints = BODY + np.random.default_rng(1).normal(0, 3, (6, 33, 2))
    moved = features_of(joints * scale + (dx, dy))
    np.testing.assert_allclose(moved, features_of(joints), rtol=1e-3, atol=5e-3)


@pytest.mark.parametrize("fps", [10, 15, 60])
def test_rates_are_per_second_at_any_frame_rate(fps):
    row = features_of(accelerating(fps + 1, fps), fps=fps).iloc[-1]
    assert row["velocity_nose_x_per_s"] == pytest.approx(1.9, abs=0.02)
    assert row["acceleration_nose_x_per_s2"] == pytest.approx(2, abs=0.02)


def test_nobody_is_null_and_no_velocity_crosses_a_gap_or_a_change_of_track():
    joints = [BODY, BODY, BODY, BODY + 50, BODY + 90]
    frame = features_of(joints, tracks=[0, 0, None, 0, 1])
    assert frame.loc[2, NAMES].isna().all()
    assert frame["velocity_nose_x_per_s"].dropna().tolist() == [0, 0, 0, 0]


def test_rates_run_on_across_parts():
    joints = accelerating(20, 10)
    first = PoseFeatures(PoseFeatureOptions())
    first.derive(pose_table(joints[:10]))
    second = PoseFeatures(PoseFeatureOptions(), first.carry).derive(
        pose_table(joints[10:], first=10)
    )
    whole = features_of(joints)[10:]
    np.testing.assert_allclose(second.to_pandas()[NAMES[1:]], whole[NAMES[1:]], atol=1e-4)


def test_a_body_collapsed_to_a_point_gives_zeros_and_no_nan():
    assert not features_of([np.zeros((33, 2))])[NAMES].to_numpy().any()


def test_scale_is_floored_in_profile_and_follows_a_person_who_comes_closer():
    profile = np.zeros((18, 2))
    profile[[8, 11]] = (0, 100)
    joints = np.array([profile] * 300 + [2 * profile] * 300)
    assert body_scale(np.arange(600) / 10, joints)[[0, -1]].tolist() == [25, 50]


def test_doubtful_joints_are_bridged_only_across_short_spells():
    joints = np.array([0, 99, 2, 99, 99, 99, 6, 99.0]).reshape(-1, 1, 1)
    bridged = bridge(np.arange(8) / 2, joints, joints[..., 0] != 99, max_gap_s=1)
    assert bridged.ravel().tolist() == [0, 1, 2, 99, 99, 99, 6, 99]


def test_coco_joints_keep_their_names_in_the_openpose_order():
    paired = ["eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"]
    coco = ["nose", *(f"{side}_{joint}" for joint in paired for side in ("left", "right"))]
    converted = to_openpose(np.arange(17.0).reshape(1, 17, 1), COCO).ravel()
    assert converted.tolist() == [5.5 if j == "neck" else coco.index(j) for j in OPENPOSE.joints]
