"""Reproducibility, the store and bad input."""

import json

import gymnasium as gym
import numpy as np
import pytest
from helpers import METHODS, SMALL, assert_same
from scipy import stats

import rso


@pytest.mark.parametrize("problem", ["cart_pole", "FrozenLake-v1", lambda: gym.make("FrozenLake-v1")])
def test_results_do_not_depend_on_cores_company_or_the_store(problem):
    alone = rso.run(problem, METHODS, trials=3, n_jobs=1, cache=None, **SMALL)
    rso.run(problem, METHODS[::-1][:2], trials=2, n_jobs=2, **SMALL)
    assert_same(alone, rso.run(problem, METHODS, trials=3, n_jobs=2, **SMALL))
    assert alone.scores.steps.nunique() > 3


def test_only_missing_trials_are_computed(computed):
    rso.run("cart_pole", "bellman", trials=2, **SMALL)
    computed.clear()
    rso.run("cart_pole", METHODS[:2], trials=3, **SMALL)
    assert sorted(computed) == [("bellman", 2), ("uniform_0_2", 0), ("uniform_0_2", 1), ("uniform_0_2", 2)]


def test_a_stored_trial_opens_with_numpy_alone_and_with_load(tmp_path):
    runs = rso.run("cart_pole", METHODS, trials=2, **SMALL)
    with np.load(runs.trials[0].path) as file:
        assert json.loads(file["about"].item())["format"] == 2
        assert file["record"]["test_scores"].mean() == runs.scores.test[0]
    runs.save(tmp_path / "kept")
    assert_same(runs, rso.load(tmp_path / "kept"))
    assert rso.load(tmp_path / "kept").summary().equals(runs.summary())
    with pytest.raises(FileExistsError):
        runs.save(tmp_path / "kept")


def test_parameters_mean_the_same_however_they_are_typed():
    clean = rso.run("cart_pole", ["bellman", "uniform_0_2"], trials=2, episodes=1_000, epsilon=0.01, cache=None)
    typed = {"trials": "2", "episodes": "1e3", "epsilon": "1e-2", "cache": "None", "bootstrap_terminal": "true"}
    assert_same(clean, rso.run("Cart-Pole", " Bellman, uniform_0_2", bins="[8, 10, 8, 10]", **typed))
    for methods, episodes in (("[bellman, uniform_0_2]", "1_000"), ("['bellman','uniform_0_2']", "1,000")):
        assert_same(clean, rso.run("cart_pole", methods, **typed | {"episodes": episodes}))
    assert "bootstrap_terminal" in rso.run("cart_pole", "bellman", **typed | {"bootstrap_terminal": "false"}).budget


def test_a_small_or_changed_run_says_so():
    assert rso.run("cart_pole", "bellman").budget == "50 trials × 3,000 episodes"
    budget = rso.run("acrobot", "uniform_0_2", trials=1, episodes=2, epsilon=0.2).budget
    assert budget == "1 trial × 2 episodes; REDUCED BUDGET; assumed protocol; changed epsilon"


def test_retest_repeats_the_test_or_changes_it():
    runs = rso.run("cart_pole", METHODS[:2], trials=2, **SMALL)
    assert runs.retest().drop(columns="test_spread").equals(runs.scores)
    assert runs.retest(max_steps=3).test.tolist() == [3] * 4


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (("mountain_car", "belman"), {}, "unknown method 'belman'. Did you mean 'bellman'"),
        (("mountain_cart",), {}, "unknown problem 'mountain_cart'. Did you mean 'mountain_car'"),
        (("Taxi-v0",), {}, "unknown problem 'Taxi-v0'"),
        (("mountain_car",), {"episode": 5}, "unknown parameter 'episode'. Did you mean 'episodes'"),
        (("mountain_car",), {"trials": 0}, "trials must be between 1 and"),
        (("mountain_car",), {"episodes": 2.5}, "episodes must be a whole number"),
        (("mountain_car",), {"epsilon": "high"}, "epsilon must be a finite number"),
        (("mountain_car",), {"learning_rate": lambda episode: 1 - episode}, "learning_rate schedule must be between"),
        (("mountain_car",), {"bins": [4, 4, 4]}, "bins has 3 entries, but an observation has 2"),
        (("mountain_car",), {"ranges": [(1, 0), None]}, "low end first"),
        (("mountain_car",), {"options": {"wind": 1}}, "options"),
        (("mountain_car", []), {}, "methods is empty"),
        (("mountain_car", ["bellman", "Bellman"]), {}, "more than one method"),
        (("mountain_car", lambda t: None), {}, "must return one number"),
        (("mountain_car", lambda t: float(str(t.q)[::-1].zfill(9))), {}, "numba can't compile the operator"),
        (("CartPole-v1",), {}, r"no finite range to cut into bins in dimensions \[1, 3\]"),
        (("acrobot",), {"bins": 100}, "1,000,000,000,000 states × 3 actions needs"),
        (("Pendulum-v1",), {}, "needs discrete actions"),
        ((gym.make("FrozenLake-v1"),), {}, "Gymnasium id or factory"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, settings, message, computed):
    with pytest.raises((ValueError, TypeError), match=message):
        rso.run(*arguments, **settings)
    assert not computed


@pytest.mark.parametrize("beta", [-0.1, [1, -1], stats.norm(5, 0.1), {0: 1, 10: -1}, lambda k: -1.0 * k])
def test_a_negative_beta_is_refused(beta):
    with pytest.raises(ValueError, match=r"β must .*negative"):
        rso.RSO(beta)
