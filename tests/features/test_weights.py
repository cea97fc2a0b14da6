import hashlib
import zipfile
from pathlib import Path

import pytest

from features.weights import Weights, WeightsError, stage, weights_folder

GOOD = Weights("nets==1.0", "nets/net.bin", hashlib.sha256(b"numbers").hexdigest())


@pytest.fixture(autouse=True)
def _local_index(tmp_path, monkeypatch):
    with zipfile.ZipFile("nets-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("nets/net.bin", b"numbers")
        wheel.writestr(
            "nets-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: nets\nVersion: 1.0"
        )
        wheel.writestr("nets-1.0.dist-info/WHEEL", "Wheel-Version: 1.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("MOTIONMILL_WEIGHTS", "cache")


def test_weights_are_fetched_once_and_checked_at_every_use():
    stage([GOOD], weights_folder())
    Path("nets-1.0-py3-none-any.whl").unlink()
    stage([GOOD], weights_folder())
    assert GOOD.path().read_bytes() == b"numbers"
    GOOD.path().write_bytes(b"others")
    with pytest.raises(WeightsError, match="motionmill weights"):
        GOOD.path()


def test_other_bytes_than_expected_are_not_kept():
    with pytest.raises(WeightsError, match="SHA-256"):
        stage([Weights(GOOD.requirement, GOOD.member, "0" * 64)], weights_folder())
    assert not list(weights_folder().iterdir())


def test_without_an_index_the_error_says_how_to_stage_them():
    with pytest.raises(WeightsError, match="MOTIONMILL_WEIGHTS"):
        stage([Weights("nets==2.0", GOOD.member, GOOD.sha256)], weights_folder())
