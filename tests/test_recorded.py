"""Results that outlive the code: stored formats, and the sets of recorded runs."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rso
from rso.store.paths import RECORDED
from support import deep_calls, deep_training, recorded

HERE = Path(__file__).parent
COMMON = {"n_jobs": 1, "cache": None}


def test_format_1_opens_whole():
    runs = rso.load(HERE / "format1")
    assert runs.budget == "2 trials × 6 episodes; REDUCED BUDGET"
    assert runs.scores.train.tolist() == [trial.record["scores"][-2:].mean() for trial in runs.trials]
    assert runs.q("constant_1", 1, "visits").sum() == runs.trial("constant_1", 1).record["scores"].sum()
    assert runs.summary().n.tolist() == [2, 2]
    assert runs.plot().get_xlabel() == "episode"


def test_deep_runs_of_format_1_open_whole_and_say_what_they_lack(tmp_path):
    rso.load(HERE / "format1-deep").save(tmp_path)
    for runs in (rso.load(HERE / "format1-deep"), rso.load(tmp_path)):
        with np.load(next((HERE / "format1-deep").rglob("*.npz"))) as file:
            np.testing.assert_equal(runs.trials[0].record, {n: file["record"][n] for n in file["record"].dtype.names})
        assert runs.budget == "1 trial × 200,000 steps; REDUCED BUDGET"
        assert runs.scores.best_test[0] == runs.test_curves.score.max()
        assert list(runs.curves.step) == list(range(10_000, 200_001, 10_000))
        with pytest.raises(ValueError, match="without their networks"):
            runs.retest()
        with pytest.raises(ValueError, match="no diagnostics"):
            runs.plot_diagnostics()


@pytest.mark.parametrize("folder", sorted(RECORDED.glob("*")), ids=lambda folder: folder.name)
def test_recorded_runs_open_with_their_commit(folder):
    runs = rso.load(folder)
    agents = {"baseline"} if folder.name == "MinAtar-check" else {"baseline", "expected", "surrogate", "random"}
    assert agents <= set(runs.methods)
    assert runs.test_curves.step.nunique() >= 20
    assert not any("dirty" in recorded.read(trial.path).about.provenance["commit"] for trial in runs.trials)


def test_recorded_runs_are_small():
    assert sum(path.stat().st_size for path in RECORDED.parents[1].rglob("*")) < 25e6


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setattr(recorded, "RECORDED", tmp_path / "recorded")
    return tmp_path / "recorded"


def train(own, steps, trials, **changes):
    call = {"agent": "ddpg", "methods": "random", "steps": steps, "trials": trials, "test_episodes": 1, "max_steps": 5}
    return deep_training.train({"Pendulum-v1": call | changes}, own, **COMMON)["Pendulum-v1"]


def shown(own):
    size = recorded.find(["Pendulum-v1"], own)["Pendulum-v1"].size
    return size.length, size.trials


def test_a_smaller_run_never_replaces_a_larger_one_and_budgets_are_not_pooled(tmp_path, repository):
    own = tmp_path / "own"
    train(own, 400, 3)
    assert "your own runs (Pendulum-v1)" in recorded.source(recorded.find(["Pendulum-v1"], own))
    for steps, trials in ((20, 1), (400, 1), (200, 9), (800, 1)):
        assert train(own, steps, trials).size.trials == trials
        recorded.record(own)
        assert shown(own) == shown(None) == (400, 3)
    assert "your own" not in recorded.source(recorded.find(["Pendulum-v1"], own))
    train(own, 800, 2)
    assert shown(own) == (800, 2) and shown(None) == (400, 3)
    recorded.record(own)
    assert rso.load(repository / "Pendulum-v1").size.extent == "2 trials × 800 steps"
    assert len(list(own.rglob("*.npz"))) == 3 + 1 + 9 + 2


def test_only_missing_runs_are_trained_seed_by_seed_whatever_commit_recorded_the_others(
    tmp_path, repository, monkeypatch
):
    train(tmp_path / "first", 400, 2)
    recorded.record(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    monkeypatch.setattr("rso.deep.training.PAUSE", 50)  # another digest of the code, and the same protocol
    order, add = [], recorded.add
    monkeypatch.setattr(
        recorded, "add", lambda own, task, trial: (order.append((trial.about.trial, task)), add(own, task, trial))
    )
    call = {"agent": "ddpg", "methods": "random", "steps": 400, "trials": 4, "test_episodes": 1, "max_steps": 5}
    deep_training.train({"Pendulum-v1": call, "Swimmer-v5": call | {"trials": 3}}, tmp_path / "own", **COMMON)
    assert order == [(0, "Swimmer-v5"), (1, "Swimmer-v5"), (2, "Pendulum-v1"), (2, "Swimmer-v5"), (3, "Pendulum-v1")]
    recorded.record(tmp_path / "own")
    runs = rso.load(repository / "Pendulum-v1")
    assert runs.scores.trial.tolist() == [0, 1, 2, 3] and not any(len(trial.learned) for trial in runs.trials)


def test_an_incomplete_set_shows_the_trials_that_every_method_has(tmp_path, repository):
    for trial in train(tmp_path, 400, 3).trials[:2]:
        recorded.add(tmp_path, "Pendulum-v1", replace(trial, about=replace(trial.about, method="baseline")))
    assert recorded.find(["Pendulum-v1"], tmp_path)["Pendulum-v1"].summary().n.to_dict() == {"baseline": 2, "random": 2}


def test_naming_a_game_leaves_out_all_others():
    assert deep_calls.chosen_games("qbert", "None") == (["Qbert"], [])
    assert deep_calls.minatar([], None, 10, {}) == {}
    assert [len(games) for games in deep_calls.chosen_games(None, None)] == [5, 2]
