import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.tdd import STREAM_COLUMNS, DeepDescriptorOptions, DeepDescriptors
from features.tdd.pooling import Pool
from features.trajectories import Trajectories, TrajectoryOptions
from tests.support import as_frames, gliding


def pooled(maps, xs, ys):
    pool = Pool()
    for number, feature_map in enumerate(maps):
        pool.add(number / 10, feature_map)
    pool.pool(np.broadcast_to(np.arange(15) / 10, xs.shape), xs, ys)
    return np.array(pool.close())


def extract(images, **options):
    tracker = Trajectories(TrajectoryOptions(duration_s=0.4))
    extractor = DeepDescriptors(DeepDescriptorOptions(side_px=96, **options))
    trajectories, rows = [], []
    for frame in as_frames(images):
        trajectories += (ended := tracker.step(frame, {"pose": []}))
        rows += extractor.step(frame, {"trajectories": ended})
    return pd.DataFrame(trajectories), pd.DataFrame(rows + extractor.finish())


def test_a_sum_takes_each_point_from_its_own_frame_and_place():
    maps = np.zeros((15, 2, 15, 2), np.float32)
    maps[np.arange(15), 1, np.arange(15)] = 4, 1
    maps[0, 0, 0, 0] = 8
    xs = np.array([np.arange(15), np.arange(15)[::-1]]) / 15 + 0.01
    spatiotemporal, by_channel = pooled(maps, xs, np.full((2, 15), 0.75))
    assert spatiotemporal == pytest.approx(np.array([[7.5, 15], [0.5, 1]]))
    assert by_channel == pytest.approx(np.array([[15, 3.75], [1, 0.25]]))


@given(seed=st.integers(0, 99), factor=st.floats(0.01, 100))
def test_sums_lie_between_0_and_15_and_do_not_depend_on_the_maps_scale(seed, factor):
    random = np.random.default_rng(seed)
    maps, places = random.normal(size=(16, 3, 4, 5)).clip(0), random.random((2, 6, 15))
    sums = pooled(maps, *places)
    assert 0 <= sums.min() <= sums.max() <= 15
    assert pooled(factor * maps, *places) == pytest.approx(sums, abs=1e-4)


def test_each_trajectory_of_scale_one_gets_a_row_across_windows():
    trajectories, rows = extract(gliding(velocity=(60, 0)), max_rows_per_s=0, window_s=1)
    finest = trajectories[trajectories["scale"] == 1]
    assert rows["x_px"].tolist() == finest["x_px"].tolist()
    assert set(rows["time_s"] < 1) == {True, False}
    widths = [len(rows[name][0]) for names in STREAM_COLUMNS.values() for name in names]
    assert widths == [256, 256, 512, 512, 128, 128, 256, 256]


def test_only_the_temporal_stream_tells_forwards_from_backwards():
    images = list(gliding(1, velocity=(60, 0)))
    ways = [extract(each, max_rows_per_s=50)[1] for each in (images, images[::-1])]
    assert all(20 < len(rows) <= 50 for rows in ways)

    def likeness(name):
        return np.corrcoef(*(np.stack(rows[name]).mean(axis=0) for rows in ways))[0, 1]

    assert likeness("spatial_3_channel") > 0.95 > 0.85 > likeness("temporal_3_channel")
