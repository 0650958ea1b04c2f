"""Results in which methods have settings of their own."""

import numpy as np
import pytest
from made_up import trial

import rso
from rso.notebook import score_table
from rso.results.runs import Runs

PAPER = {"problem": "mountain_car", "title": "MountainCar", "paper_size": {"trials": 1, "episodes": 4}}


def test_trials_may_differ_in_what_a_method_has_as_its_own_and_in_nothing_else():
    plain, own = trial("bellman"), {"learning_rate": 0.5, "limit": 2}
    assert Runs([plain, trial("ours", settings={"learning_rate": 0.5}, own=own)]).methods == ["bellman", "ours"]
    assert len(Runs([plain, trial("ours", settings={"epsilon": 0.3}, own={"alpha": 0.3})]).trials) == 2
    with pytest.raises(ValueError, match="settings differ"):
        Runs([plain, trial("ours", settings={"learning_rate": 0.5, "epsilon": 0.3}, own=own)])
    with pytest.raises(ValueError, match="grids differ"):
        Runs([plain, trial("ours", bins=[4], own=own)])


def test_a_table_has_its_own_methods_grid_and_start(tmp_path):
    rows = np.array([(1, [1, 2], [3, 4], [5, 6])], [("state", int), *((n, float, 2) for n in ("q", "visits", "old"))])
    own = {"initial_q": 7, "bins": 2}
    ours = trial("ours", settings={"initial_q": 7}, own=own, bins=[2], table=rows, starts={"old": -1.5})
    Runs([trial("bellman"), ours]).save(tmp_path)
    runs = rso.load(tmp_path)
    assert runs.q("bellman").tolist() == [[0, 0], [1, 2], [0, 0]]
    assert runs.q("ours").tolist() == [[7, 7], [1, 2]]
    assert runs.q("ours", table="old").tolist() == [[-1.5, -1.5], [5, 6]]
    assert runs.policy("ours").tolist() == [-1, 1]


def test_what_the_paper_says_stands_only_beside_methods_with_its_settings():
    tuned = {"settings": {"epsilon": 0.3}, "own": {"epsilon": 0.3}}
    runs = Runs([trial("uniform_0_2", **tuned, **PAPER), trial("bellman", **PAPER)])
    assert runs.summary().published_test.notna().tolist() == [False, True]
    assert runs.budget == "1 trial × 4 episodes; set by method: epsilon"
    data = score_table([runs], "test")[2].set_index("method")
    assert data.loc["uniform_0_2", ["published", "published_place"]].isna().all()
    untuned = score_table([Runs([trial("uniform_0_2", **PAPER)])], "test")[2]
    assert untuned[["published", "published_place"]].notna().all(axis=None)
