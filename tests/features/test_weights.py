import hashlib
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from features.weights import HubWeights, Weights, WeightsError, stage, weights_folder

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
    with pytest.raises(WeightsError, match="expected digest"):
        stage([Weights(GOOD.requirement, GOOD.member, "0" * 64)], weights_folder())
    assert not list(weights_folder().iterdir())


def test_without_an_index_the_error_says_how_to_stage_them():
    with pytest.raises(WeightsError, match="MOTIONMILL_WEIGHTS"):
        stage([Weights("nets==2.0", GOOD.member, GOOD.sha256)], weights_folder())


@pytest.fixture
def hub(monkeypatch):
    """A hub on loopback whose every file holds the same bytes. Gives the requests that it got."""
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers["User-Agent"]))
            self.send_response(200)
            self.send_header("Content-Length", "7")
            self.send_header("ETag", GOOD.sha256)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"numbers")

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", "hub-home")
        yield requests
        server.shutdown()


def test_the_hub_is_asked_for_one_file_and_never_again(hub):
    weights = HubWeights("makers/net.v1", "model.safetensors", GOOD.sha256)
    stage([weights], weights_folder())
    assert [each.name for each in weights_folder().iterdir()] == ["net.v1.safetensors"]
    assert {path for path, _ in hub} == {"/makers/net.v1/resolve/main/model.safetensors"}
    assert not any("torch" in agent for _, agent in hub)  # telemetry would list what is installed
    hub.clear()
    stage([weights], weights_folder())
    assert weights.path().read_bytes() == b"numbers"
    assert not hub


def test_other_bytes_from_the_hub_are_not_kept(hub):
    with pytest.raises(WeightsError, match="expected digest"):
        stage([HubWeights("makers/net", "model.safetensors", "0" * 64)], weights_folder())
    assert not list(weights_folder().iterdir())
