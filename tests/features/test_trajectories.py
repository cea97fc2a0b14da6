import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.thinning import Thinning
from features.trajectories import Trajectories, TrajectoryOptions, camera, paths
from features.trajectories.histograms import Histograms
from features.trajectories.points import cornerness
from pipeline.settings import load_settings
from storage.store import Store
from storage.tables import Part
from tests.support import ROOT, as_frames, gliding, real_data, shifted, texture

REFERENCE = load_settings(config=ROOT / "docs/reference_trajectories.toml").trajectories
DEFAULT = TrajectoryOptions()
UNBOUNDED = TrajectoryOptions(max_rows_per_s=0)
HISTOGRAMS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}


def extract(frames, options=UNBOUNDED, poses=lambda frame: []):
    extractor = Trajectories(options)
    rows = [row for frame in frames for row in extractor.step(frame, {"pose": poses(frame)})]
    return pd.DataFrame(rows, columns=Trajectories.schema.names)


def person(track, left, top, right, bottom):
    return {"track": track, "x_px": [left, right], "y_px": [top, bottom]}


def carried_px(rows):
    """How far the points on the square went. Those beside it are dragged along for a while."""
    return rows["length_px"].quantile(0.9)


def typical_step(rows):
    return np.median(np.stack(rows["shape"]).reshape(-1, 2), axis=0) / 127 * 15


@pytest.mark.parametrize(
    "options", [UNBOUNDED, REFERENCE, TrajectoryOptions(flow_method="dis", block_px=16)]
)
def test_a_gliding_square_gives_its_own_path(options):
    rows = extract(as_frames(gliding(velocity=(24, 18))), options)
    assert len(rows) > 50
    assert (rows["time_s"] - rows["start_s"]).to_numpy() == pytest.approx(1)
    assert carried_px(rows) == pytest.approx(30, rel=0.03)
    assert typical_step(rows) == pytest.approx([0.8, 0.6], abs=0.06)
    first = rows[(rows["start_s"] == 0) & (rows["scale"] == 1) & (rows["length_px"] > 28)]
    assert (first["x_px"].mean(), first["y_px"].mean()) == pytest.approx((66, 73), abs=4)

    steps = np.stack(rows["shape"]).reshape(len(rows), 15, 2) / 127
    assert np.linalg.norm(steps, axis=2).sum(axis=1) == pytest.approx(1, abs=0.06)
    for name, bins in HISTOGRAMS.items():
        norms = np.linalg.norm(np.stack(rows[name]).reshape(-1, 4 * bins) / 255, axis=1)
        assert 0.7 < norms.min() <= norms.max() < 1.01


def test_frame_rate_does_not_change_what_a_row_means():
    slow, fast = (extract(as_frames(gliding(1.4, fps, (24, 18)), fps)) for fps in (10, 25))
    assert carried_px(slow) == pytest.approx(carried_px(fast), rel=0.03)
    for name in ("shape", *HISTOGRAMS):
        assert (
            np.corrcoef(*(np.stack(rows[name]).mean(axis=0) for rows in (slow, fast)))[0, 1] > 0.9
        )


def test_places_are_pixels_of_the_picture_whatever_size_is_analysed():
    small, large = (extract(as_frames(gliding(), 15, size)) for size in [(192, 144), (576, 432)])
    for name in ("x_px", "y_px", "std_x_px", "length_px"):
        assert large[name].to_numpy() == pytest.approx(3 * small[name].to_numpy(), rel=1e-4)
    assert np.stack(large["path_x_px"]).mean(axis=1) == pytest.approx(large["x_px"], abs=1)


@pytest.mark.parametrize("pan_px", [0, 1.5, 4])
def test_a_noisy_still_scene_or_a_pure_pan_gives_next_to_nothing(pan_px):
    random = np.random.default_rng(0)
    room = texture(420, 280)
    room[:, 150:230], room[100:130] = 200, 60  # a blank wall and long edges, where flow is a guess
    views = [shifted(room, -pan_px * i, -pan_px * i / 3, (320, 240)) for i in range(22)]
    views = [
        (view + random.normal(0, 2, view.shape)).clip(0, 255).astype(np.uint8) for view in views
    ]
    assert len(extract(as_frames(views))) <= (20 if pan_px else 0)
    if pan_px:
        assert (
            len(extract(as_frames(views), UNBOUNDED.model_copy(update={"camera": "fixed"}))) > 2000
        )


@pytest.mark.parametrize("options", [UNBOUNDED, REFERENCE])
def test_under_a_pan_the_shape_is_the_squares_own(options):
    rows = extract(as_frames(gliding(velocity=(0, 30), pan=(30, 0))), options)
    assert typical_step(rows) == pytest.approx([0, 1], abs=0.07)
    assert carried_px(rows) == pytest.approx(30 * 2**0.5, rel=0.05)


def test_a_person_who_fills_the_view_is_not_taken_for_the_camera():
    body = texture(400, 144, seed=2)
    images = [texture(256, 144) for _ in range(17)]
    for number, image in enumerate(images):
        image[:, 80:] = shifted(body, -2 * number, 0, (176, 144))
    boxed = extract(as_frames(images), poses=lambda frame: [person(0, 100, 0, 256, 144)])
    assert typical_step(boxed) == pytest.approx([-1, 0], abs=0.07)
    assert len(boxed) > 10 * len(extract(as_frames(images)))


def test_a_row_belongs_to_the_person_whose_box_it_is_in():
    people = [person(7, 0, 0, 190, 30), {"track": None}, person(3, 0, 75, 30, 140)]
    rows = extract(as_frames(gliding(velocity=(-20, 0))), poses=lambda frame: people)
    assert set(rows["track"][rows["y_px"] < 50]) == {7}
    assert set(rows["track"][(rows["y_px"] > 70) & (rows["x_px"] < 35)]) == {3}
    assert rows["track"][rows["y_px"].between(55, 65)].isna().all()
    assert rows["track"].isna().any()


def test_no_trajectory_spans_a_gap_in_the_recording():
    frames = [replace(f, time_s=f.time_s + 5 * (f.index > 17)) for f in as_frames(gliding(2.4))]
    rows = extract(frames)
    assert set(rows["time_s"] > 5) == {False, True}
    assert (rows["time_s"] - rows["start_s"]).max() < 1.1


@given(
    size=st.tuples(st.integers(20, 70), st.integers(20, 70)),
    gaps_s=st.lists(st.floats(0.001, 0.4), min_size=8, max_size=8),
    block_px=st.sampled_from([1, 4, 16]),
    flow_shrink=st.floats(1, 4),
)
def test_any_size_and_timing_gives_whole_rows_in_order(size, gaps_s, block_px, flow_shrink):
    images = [shifted(texture(), -2 * number, 0, size) for number in range(8)]
    timed = zip(as_frames(images), np.cumsum(gaps_s).tolist(), strict=True)
    options = TrajectoryOptions(
        duration_s=0.3, camera="fixed", block_px=block_px, flow_shrink=flow_shrink
    )
    rows = extract((replace(frame, time_s=time_s) for frame, time_s in timed), options)
    assert rows["time_s"].is_monotonic_increasing
    assert (rows["start_s"] < rows["time_s"]).all()
    assert rows["x_px"].between(0, size[0] + 1).all()
    assert all(np.linalg.norm(each / 255) == pytest.approx(3**0.5, abs=0.3) for each in rows["hof"])


@pytest.mark.parametrize(
    ("steps", "own", "kept"),
    [
        ([2] * 15, 2, True),
        ([0.3] * 15, 2, False),  # still
        ([12] * 15, 12, False),  # wild
        ([0.2] * 7 + [25] + [0.2] * 7, 2, False),  # one jump
        ([2] * 15, 1, False),  # the camera's doing
    ],
)
def test_pruning(steps, own, kept):
    path = np.zeros((16, 1, 4), np.float32)
    path[:, 0, 0], path[1:, 0, 2] = np.cumsum([1, *steps]), own
    assert len(paths.survivors(path, 1.0, np.arange(16.0))) == kept


def test_cornerness_is_opencvs_smaller_eigenvalue():
    grey = np.ascontiguousarray(texture()[..., 0])
    ours, stock = (each[2:-2, 2:-2] for each in (cornerness(grey), cv2.cornerMinEigenVal(grey, 3)))
    assert ours / ours.max() == pytest.approx(stock / stock.max(), abs=2e-3)


def test_too_few_corners_say_nothing_of_the_camera():
    strengths = cornerness(np.ascontiguousarray(texture(160, 120)[..., 0]))
    flow = np.ones((2, 120, 160), np.float32)
    assert camera.estimate(strengths, flow, [], 200, 1)[:2, 2] == pytest.approx([1, 1], abs=1e-3)
    assert camera.estimate(strengths, flow, [(-5, -5, 155, 200)], 200, 1) is None


@given(seed=st.integers(0, 99), block_px=st.sampled_from([1, 2, 4, 8]))
def test_histograms_are_those_of_the_plain_definition(seed, block_px):
    random = np.random.default_rng(seed)
    grey = random.integers(0, 256, (48, 56), np.uint8)
    flow = random.normal(0, 0.5, (2, 48, 56)).astype(np.float32)
    totals = np.zeros((1, 3, 4, 33), np.float32)
    point, weights = np.array([[32, 24, 0, 0]], np.float32), np.array([0, 1, 0], np.float32)
    Histograms(grey, flow, 1.0, block_px).add_to(totals, point, weights)

    def gradient(plane):
        return 2 * np.array(np.gradient(plane.astype(float))[::-1])

    def root_sift(x, y, *more):
        turns = np.arctan2(y, x)[..., None] * 4 / np.pi - np.arange(8)
        votes = np.dstack(
            [np.hypot(x, y)[..., None] * (1 - abs((turns + 4) % 8 - 4)).clip(0), *more]
        )
        cells = votes[8:40, 16:48].reshape(2, 16, 2, 16, -1).sum(axis=(1, 3)).swapaxes(0, 1) + 0.05
        return np.sqrt(cells / cells.sum()).reshape(4, -1)

    still = np.hypot(*flow) <= 0.4
    parts = [gradient(grey), (*flow * ~still, still), *map(gradient, flow)]
    assert totals[0, 1] == pytest.approx(np.hstack([root_sift(*each) for each in parts]), abs=1e-3)
    assert not totals[0, [0, 2]].any()


def test_bounded_rows_are_an_even_sample_of_all():
    every, some = (
        extract(as_frames(gliding(2)), TrajectoryOptions(max_rows_per_s=n)) for n in (0, 40)
    )
    assert 60 <= len(some) <= 80 < len(every) / 3
    assert set(some["x_px"]) < set(every["x_px"])
    for name in ("y_px", "scale"):
        assert some[name].mean() == pytest.approx(every[name].mean(), rel=0.1)


@given(st.floats(0.5, 50), st.lists(st.lists(st.integers(0, 99), max_size=4), max_size=40))
def test_thinning_never_runs_ahead_of_its_rate(per_s, offers):
    thinning, kept = Thinning(per_s, 0), 0
    for number, counts in enumerate(offers):
        for members, count in zip(thinning.choose(counts, number / 10), counts, strict=True):
            assert members == sorted(set(members) & set(range(count)))
            kept += len(members)
        assert kept <= per_s * number / 10 + 1e-6


def test_an_hour_of_rows_that_cannot_be_compressed_stays_under_600_mb():
    random, seconds = np.random.default_rng(0), 60
    count = int(DEFAULT.max_rows_per_s * seconds)
    example = extract(as_frames(gliding())).iloc[0]

    def noise(field):
        if pa.types.is_list(field.type):
            like = example[field.name]
            limits = (0, 8192) if like.dtype == np.int16 else (-(2**15), 2**15)
            return list(random.integers(*limits, (count, len(like))).astype(like.dtype))
        values = random.random(count) * 1e4
        if field.name in ("frame", "time_s", "start_s"):  # a frame's rows share these
            values = values[np.arange(count) * 15 * seconds // count]
        return values.astype(int) if pa.types.is_integer(field.type) else values

    rows = pa.table(list(map(noise, Trajectories.schema)), schema=Trajectories.schema)
    Store("store").table("trajectories", "0").write(Part("0", 0, True), rows, {})
    assert next(Path("store").rglob("*.parquet")).stat().st_size * 3600 / seconds < 600e6


def test_memory_does_not_grow_with_the_number_of_frames():
    there = list(gliding(1))
    extractor, held = Trajectories(DEFAULT), []
    extract(as_frames(gliding()))  # so that loading compiled code is not counted
    tracemalloc.start()
    for frame in as_frames(islice(cycle(there + there[::-1]), 181)):
        extractor.step(frame, {"pose": []})
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[180] < 1.05 * held[60]


def test_a_warm_start_compiles_nothing():
    script = """
from numba.core import event
from features.trajectories import Trajectories, TrajectoryOptions
from tests.support import as_frames, gliding
with event.install_recorder("numba:compile") as compilations:
    extractor = Trajectories(TrajectoryOptions())
    pose = {"pose": [{"track": 0, "x_px": [0, 9], "y_px": [0, 9]}]}
    rows = sum(len(extractor.step(frame, pose)) for frame in as_frames(gliding()))
print(rows, len(compilations.buffer))
"""
    for _ in range(2):
        output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)
    rows, compilations = map(int, output.split())
    assert rows
    assert not compilations


@pytest.mark.parametrize("has_cache_folder", [True, False])
def test_an_install_that_cannot_be_written_to_caches_elsewhere_or_does_without(has_cache_folder):
    shutil.copy(ROOT / "features/compiled.py", "compiled.py")
    Path("loop.py").write_text("from compiled import compiled\n@compiled\ndef one(): return 1")
    # Files where the folders would be, since permissions do not stop root.
    Path("__pycache__").touch()
    if not has_cache_folder:
        Path("cache").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [
        sys.executable,
        "-c",
        "from loop import one; print(one(), len(one.stats.cache_hits))",
    ]
    runs = [subprocess.check_output(command, env=environment).split() for _ in range(2)]
    assert runs == [[b"1", b"0"], [b"1", b"%d" % has_cache_folder]]


def test_the_reference_settings_agree_with_the_authors_program():
    folder = real_data("trajectories")
    files = folder / "person01_boxing_d1_uncomp.avi", folder / "person01_boxing_d1.gz"
    command = [sys.executable, ROOT / "benchmarks/trajectory_parity.py", *files]
    figures = json.loads(subprocess.check_output(command))
    assert figures["our_rows"] == pytest.approx(figures["their_rows"], rel=0.05)
    assert figures["matched"] > 0.4 * figures["their_rows"]
    for name in ("shape", *HISTOGRAMS):
        assert figures[name] > max(0.95, figures[f"{name}_unmatched"] + 0.2)
