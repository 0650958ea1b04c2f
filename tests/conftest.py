import os

import matplotlib
import pytest

matplotlib.use("agg")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(autouse=True)
def private_store(tmp_path, monkeypatch):
    """A test that names no cache gets its own, and never the checkout's."""
    monkeypatch.setattr("rso.runner.ROOT", tmp_path)
