import numpy as np
import pytest
import torch

from features.layouts import COCO, KINECT, LAYOUTS
from recognition.augmentation import cropped, evenly, mirrored, rotated, warped
from recognition.network import Task
from recognition.options import TrainOptions
from recognition.skeletons import Skeleton, from_one_origin, from_the_pelvis, most_moved, resampled
from recognition.stgcn import Block, GraphStream, partitions
from tests.support import reaching


def skeleton(joints, layout=KINECT):
    times_s = np.arange(len(joints)) / 10
    return resampled(Skeleton(layout, 0, times_s, joints, np.ones(joints.shape[:2])), len(joints))


@pytest.mark.parametrize("normalised", [from_one_origin, from_the_pelvis])
def test_normalising_removes_place_and_size(normalised):
    joints = reaching("left_wrist", 0)
    assert normalised(skeleton(3 * joints + 7)) == pytest.approx(
        normalised(skeleton(joints)), abs=1e-4
    )


def test_missing_joints_are_filled_in_and_never_put_at_the_origin():
    joints = reaching("left_wrist", 0, COCO, 2, frames=40) + 100
    whole = joints.copy()
    joints[5:35, 3], joints[:, 4], joints[:2] = np.nan, np.nan, np.nan
    filled = skeleton(joints, COCO)
    assert filled.joints[:, 3] == pytest.approx(whole[:, 3], abs=0.2)
    assert (filled.joints.min() > 99, filled.confidence[20, 3]) == (True, 0)
    assert skeleton(np.full_like(joints, np.nan), COCO) is None


def test_the_joint_that_moved_most_is_found_also_at_the_first_frame():
    body = skeleton(reaching("right_ankle", 0))
    assert {KINECT.joints[most_moved(body, time_s)] for time_s in (0, 0.7)} == {"right_ankle"}


@pytest.mark.parametrize("axes", [2, 3])
def test_rotation_keeps_distances_and_differs_between_samples(axes):
    joints = torch.randn(1, 2, 5, axes).expand(4, -1, -1, -1)
    turned = rotated(joints, (30, 30, 30), yaw_deg=90)
    torch.testing.assert_close(torch.cdist(turned, turned), torch.cdist(joints, joints))
    assert not torch.allclose(turned[0], turned[1])


def test_a_mirrored_left_reach_is_a_right_one():
    left, right = (torch.tensor(reaching(f"{side}_wrist", 0))[None] for side in ("left", "right"))
    left, right = (each - each[:, :1, :1] for each in (left, right))
    flipped = mirrored(left, KINECT.mirrored, torch.tensor([True]))
    torch.testing.assert_close(flipped, right, atol=0.2, rtol=0)


def test_crops_keep_the_order_of_time():
    steps = torch.arange(60).expand(50, -1)
    assert evenly(steps, 3)[0].tolist() == [10, 30, 50]
    assert (cropped(steps, 10, 0.5).diff() >= 2).all()
    assert (warped(steps, 10, 1, 0.2, 0.3).diff() >= 0).all()


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_graph_joins_all_joints_and_its_columns_sum_to_one(layout):
    graph = partitions(layout)
    assert graph.sum(axis=(0, 1)) == pytest.approx(1)
    assert np.linalg.matrix_power(graph.sum(axis=0), len(layout.joints)).all()
    wrist, elbow = layout.find("left_wrist", "left_elbow")
    assert min(graph[2, wrist, elbow], graph[1, elbow, wrist]) > 0


def test_a_block_computes_the_papers_sum():
    graph, maps = torch.from_numpy(partitions(COCO)), torch.randn(2, 3, 4, 17)
    block = Block(graph, 3, 5, None)
    block.temporal = torch.nn.Identity()
    weights = block.spatial.weight.reshape(5, 3, 3)
    wanted = torch.einsum("okc,bctv,kvw->botw", weights, maps, graph)
    torch.testing.assert_close(block(maps), (wanted + block.spatial.bias[:, None, None]).relu())


def test_the_papers_size_has_ten_blocks_and_its_shape():
    stream = GraphStream(Task(3, 2, "ntu-25"), TrainOptions(size="paper"))
    assert (len(stream.blocks), stream(torch.randn(2, 10, 25, 3)).shape) == (10, (2, 256, 3, 25))


def test_a_clip_with_next_to_no_body_cannot_swamp_the_others():
    joints = np.full((20, 17, 2), np.nan)
    joints[:, 0] = np.arange(40).reshape(20, 2)
    assert skeleton(joints, COCO) is None
    joints[:, 1] = joints[:, 0]
    assert np.abs(from_one_origin(skeleton(joints, COCO))).max() <= 20
