import pytest
from hypothesis import settings

import motionmill

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _weights():
    motionmill.weights(settings={"extra_tables": "tdd"})


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """The default store, like every relative path, is then the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MOTIONMILL_STORE", raising=False)
