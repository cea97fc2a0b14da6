import numpy as np
import pyarrow as pa
import pytest

from features.pose import Pose
from features.pose_geometry import PoseGeometry, PoseGeometryOptions

JOINTS = np.random.default_rng(0).uniform(0, 50, (33, 2))
JOINTS[[11, 12, 23, 24]] = (10, 0), (-10, 0), (10, 40), (-10, 40)  # the torso is 40 long
LEFT_WRIST, IN_OPENPOSE = 15, 7


def pose(fps=10, size=1, offset=0, absent=()):
    """A second in which the left wrist moves right by one torso length."""
    rows = []
    for frame in range(fps):
        joints = JOINTS.copy()
        joints[LEFT_WRIST, 0] += 40 * frame / fps
        x, y = (size * joints + offset * frame).T
        found = {"track": 0, "x_px": x, "y_px": y, "z_px": 0 * x, "confidence": np.ones(33)}
        rows.append({"frame": frame, "time_s": frame / fps} | ({} if frame in absent else found))
    return pa.Table.from_pylist(rows, Pose.schema)


def derive(rows):
    return PoseGeometry(PoseGeometryOptions()).derive({"pose": rows})


def values(table, name="distance"):
    return np.reshape(table[name].drop_null().to_pylist(), (-1, 5, 8, 8))


def test_distances_at_one_moment_are_symmetric_with_a_zero_diagonal():
    now = values(derive(pose()))[:, 0]
    assert now == pytest.approx(now.swapaxes(1, 2))
    assert not now.diagonal(axis1=1, axis2=2).any()
    assert now[:, 2, 5] == pytest.approx(0.5)  # the shoulders


@pytest.mark.parametrize("fps", [10, 25])
def test_lags_are_in_seconds_and_stop_at_the_start(fps):
    table = derive(pose(fps))
    wrist = values(table)[..., IN_OPENPOSE, IN_OPENPOSE]
    assert wrist[-1] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4], abs=1e-5)
    assert not wrist[0].any()
    angles = values(table, "angle_rad")[-1, 1:]
    assert angles[:, IN_OPENPOSE, IN_OPENPOSE] == pytest.approx(np.pi / 2)
    assert not angles[:, 0, 0].any()


def test_where_and_how_large_the_person_is_changes_nothing():
    assert values(derive(pose(size=3, offset=7))) == pytest.approx(values(derive(pose())), abs=1e-5)


def test_nobody_is_null_and_no_lag_reaches_across_the_gap():
    table = derive(pose(absent=[4]))
    assert table["distance"].is_null().to_pylist() == [frame == 4 for frame in range(10)]
    assert not values(table)[4, :, IN_OPENPOSE, IN_OPENPOSE].any()


def test_lags_reach_into_the_part_before():
    first = PoseGeometry(PoseGeometryOptions())
    first.derive({"pose": pose()[:7]})
    second = PoseGeometry(PoseGeometryOptions(), first.carry).derive({"pose": pose()[7:]})
    assert values(second) == pytest.approx(values(derive(pose()))[7:], abs=1e-6)
