"""Results are paired only with their own kind, and MDPs mean what their arrays say."""

import tracemalloc

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy import sparse
from toys import ALONE

import rso
from rso import exact

SIZE = ALONE | {"trials": 3, "episodes": 10, "max_steps": 20}


def run(method, grid="....\nSCCG", **changes):
    return rso.run(rso.MDP.from_grid(grid), method, **SIZE | changes)


def test_copies_of_a_trial_count_once_and_methods_add_up(tmp_path):
    for folder, method in (("monday", "bellman"), ("copy", "bellman"), ("tuesday", "consistent")):
        run(method).save(tmp_path / folder)
    runs = rso.load(tmp_path)
    assert runs.summary().n.tolist() == rso.Runs(runs.trials * 2).summary().n.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("first", "second", "what"),
    [
        ({}, {"grid": "S..G\n...."}, "problems"),
        ({"epsilon": lambda episode: 0.1}, {"epsilon": lambda episode: 0.2}, "problems"),
        ({}, {"seed": 1}, "seeds"),
        ({}, {"discount": 0.5}, "settings"),
    ],
)
def test_two_experiments_are_not_paired(first, second, what, tmp_path):
    one, other = run("bellman", **first), run("consistent", **second)
    one.save(tmp_path / "one")
    other.save(tmp_path / "other")
    for join in (lambda: rso.load(tmp_path), lambda: rso.Runs(one.trials + other.trials)):
        with pytest.raises(ValueError, match=f"their {what} differ"):
            join()


def test_a_published_score_stands_only_beside_its_own_problem_and_settings():
    assert rso.run("mountain_car", "bellman", **ALONE, episodes=2).summary().published_test["bellman"] == 131.2
    assert "published_test" not in rso.run("mountain_car", "bellman", **ALONE, episodes=2, bins=20).summary()
    assert "published_test" not in rso.run(rso.MDP.random(2, 2, 0).named("mountain_car"), "bellman", **SIZE).summary()


def test_tiny_values_are_solved_for_and_told_apart():
    states = 400  # a corridor that pays at its far end, where γ = 1/2 leaves 1e-120 at its start
    P = np.stack([np.eye(states), np.eye(states)[np.minimum(np.arange(states) + 1, states - 1)]], axis=1)
    q = exact.solve(rso.MDP.from_arrays(P, np.arange(states) == states - 1, 0.5))
    np.testing.assert_allclose(q[:, 1], 2 * 0.5 ** np.arange(states)[::-1], rtol=1e-9)
    assert exact.greedy(q)[:-1, 1].all() and exact.greedy(q)[-1].tolist() == [0.5, 0.5]

    layout = generate_random_map(20, 0.9, seed=1)
    lake, patient = (rso.MDP.from_gymnasium("FrozenLake-v1", discount, desc=layout) for discount in (0.6, 0.999999))
    assert exact.evaluate(patient, exact.greedy(exact.solve(lake)))[0] > 0.1


@pytest.mark.parametrize("seed", range(5))
def test_sparse_matrices_and_each_shape_of_reward_give_the_dense_answer(seed):
    rng = np.random.default_rng(seed)
    P = rng.random((5, 3, 5)) * (rng.random((5, 3, 5)) < 0.5) + 0.1 * np.eye(5)[:, None]
    P /= P.sum(axis=-1, keepdims=True)
    matrices, policy = [sparse.csr_matrix(P[:, action]) for action in range(3)], rng.dirichlet(np.ones(3), 5)
    for R in (rng.random(5), rng.random((5, 3)), rng.random((5, 3, 5))):
        pay = (P * R.reshape(R.shape + (1,) * (3 - R.ndim))).sum(axis=-1)
        values = np.linalg.solve(np.eye(5) - 0.9 * np.einsum("sa,sat->st", policy, P), (policy * pay).sum(axis=1))
        forms = [R, [sparse.coo_array(R[:, action]) for action in range(3)]] if R.ndim == 3 else [R]
        for mdp in (rso.MDP.from_arrays(given, form, 0.9) for given in (P, matrices) for form in forms):
            np.testing.assert_allclose(exact.evaluate(mdp, policy), values)


def test_dynamics_outside_the_transition_table_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="aren't in its transition table"):
        rso.MDP.from_gymnasium("Taxi-v4", fickle_passenger=True, fickle_probability=0.001)
    step = "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv.step"
    monkeypatch.setattr(step, lambda self, action: (0, -1.0, False, False, {}))
    with pytest.raises(ValueError, match="aren't in its transition table"):
        rso.MDP.from_gymnasium("FrozenLake-v1")


def test_a_large_mdp_never_holds_all_of_p():
    tracemalloc.start()
    mdp = rso.MDP.random(600, 50, 0)
    exact.evaluate(mdp, np.full((600, 50), 1 / 50))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * 50 * 600 * 8 / 4
    assert mdp.next_states[0].tolist() == np.random.default_rng(0).random((50, 600)).argsort()[:, :3].tolist()
