import os

import matplotlib
import pytest

from rso.tabular.job import TabularJob

matplotlib.use("agg")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(autouse=True)
def private_store(tmp_path, monkeypatch):
    """A test that names no cache gets its own, and never the checkout's."""
    monkeypatch.setattr("rso.store.paths.ROOT", tmp_path)


@pytest.fixture
def computed(monkeypatch):
    calls, original = [], TabularJob.run

    def run(self, seed, trial, watch):
        calls.append((self.about.method, trial))
        return original(self, seed, trial, watch)

    monkeypatch.setattr(TabularJob, "run", run)
    return calls
