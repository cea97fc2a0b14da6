"""Stores as releases wrote them, of synthetic clips and without the models' weights.

Never rewrite an archive. A new format adds one.
"""

import tarfile
from pathlib import Path

import pytest

import motionmill

ROWS = {"pose": 27, "motion": 27, "pose_features": 27, "trajectories": 1, "keyframes": 7}
ROWS |= {"appearance": 7, "segmentation": 21, "scene": 7, "predictions": 6}


def test_format_1_opens_whole():
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(filter="data")
    store, status = motionmill.open_store(), motionmill.status()
    assert {table: len(store.read(table)) for table in ROWS} == ROWS
    assert store.read("pose")["x_px"].map(sum).sum() == pytest.approx(151840.81)
    assert store.read("motion", videos="ann/wave.mp4", start_s=1)["frame"].tolist() == [5, 6]
    assert status.files == {"done": 6, "failed": 1}
    scores = motionmill.evaluate()
    assert (scores.model, scores.accuracy, scores.samples) == ("bilstm-9460b2da2bbd", 0, 2)
    assert "ann/wave.mp4" in Path(motionmill.report()).read_text()
    assert motionmill.prune().files == 0
    assert motionmill.forget(subjects="di").videos == []
