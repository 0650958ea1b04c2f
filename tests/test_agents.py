"""The exploration-conscious agents, SARSA and policy evaluation, against exact solutions."""

import numpy as np
import pytest

import rso
from rso import MDP, agents, exact
from rso.operators import bellman

LEARNING = {
    "trials": 1,
    "steps": 4_000_000,
    "learning_rate": 1,
    "visit_decay": 0.8,
    "max_steps": 10,
    "test_episodes": 0,
}


def test_one_surrogate_step_worked_by_hand():
    def updated(played, explored):
        # Planes: q, visits and q_α.
        table = np.array([[[4.0, 2, 0], [0, 0, 0], [1, 1, 1]], [[6, 3, 0], [0, 0, 0], [0, 8, 0]]])
        step = agents.Step(0, 0, played, explored, 1.0, 0.5, 1, 0, 0, 0.0, 0.5, 0.0, False, 0.5, (1, 0, 0), (0, 1, 0))
        agents.surrogate(bellman.target, 3)(table, step)
        return table[0, 2].tolist(), table[0, 0].tolist()

    # y = 1 + 0.5 · 8 = 5 for q_α, and 1 + 0.5 (0.5 · 6 + 0.5 · 3) = 3.25 for q.
    assert updated(0, False) == ([3, 1.5, 0.5], [3.625, 2, 0])
    assert updated(2, True) == ([3, 3, 3], [4, 2, 1.625])
    assert updated(0, True) == ([3, 3, 3], [3.625, 2, 0])  # the coin counts, not whether the actions differ


@pytest.mark.parametrize("seed", range(3))
def test_expected_and_surrogate_converge(seed):
    mdp, rng = MDP.random(5, 3, seed, discount=0.7), np.random.default_rng(seed)
    alpha, base = (0.4, None) if seed == 0 else (rng.uniform(0.3, 0.8, 5), rng.dirichlet([5] * 3, 5))
    q_alpha = exact.solve(exact.surrogate(mdp, alpha, base))
    q = exact.backup(mdp, q_alpha.max(axis=1))
    runs = rso.run(mdp, ["expected", "surrogate", "surrogate+uniform_0_1"], alpha=alpha, base_policy=base, **LEARNING)
    np.testing.assert_allclose(runs.q("expected"), q, atol=0.01)
    np.testing.assert_allclose(runs.q("surrogate"), q_alpha, atol=0.01)
    np.testing.assert_array_equal(runs.q("surrogate", table="expected_q"), runs.q("expected"))
    np.testing.assert_allclose(runs.q("surrogate+uniform_0_1"), q_alpha - exact.gaps(q_alpha), atol=0.02)
    assert np.abs(q - exact.solve(mdp)).max() > 0.1


def test_the_naive_surrogate_finds_the_conscious_values_from_an_optimistic_start():
    mdp = MDP.random(5, 3, 0, discount=0.7)
    runs = rso.run(
        mdp, "naive_surrogate", alpha=0.4, initial_q=4, **LEARNING | {"learning_rate": 0.1, "visit_decay": 0.5}
    )
    expected = exact.solve(exact.surrogate(mdp, 0.4)).max(axis=1)
    np.testing.assert_allclose(runs.q("naive_surrogate").max(axis=1), expected, atol=0.03)


@pytest.mark.parametrize("problem", [MDP.random(5, 3, 0), "cart_pole"])
def test_expected_at_alpha_zero_is_q_learning(problem):
    settings = {"exploration": "epsilon_greedy", "epsilon": 0.3, "alpha": 0, "trials": 1, "episodes": 50}
    runs = rso.run(problem, ["bellman", "expected"], **settings)
    assert runs.q("bellman").tobytes() == runs.q("expected").tobytes()


def test_policy_evaluation_keeps_the_values_and_scales_the_advantages():
    mdp, policy = MDP.random(5, 3, 1, discount=0.7), np.tile([0.5, 0.3, 0.2], (5, 1))
    values = exact.evaluate(mdp, policy)[:, None]
    method = rso.combine("policy_evaluation", rso.RSO(0.5))
    runs = rso.run(mdp, method, base_policy=policy[0], epsilon=1, **LEARNING)
    np.testing.assert_allclose(runs.q(method), values + 2 * (exact.backup(mdp, values[:, 0]) - values), atol=0.02)


@pytest.mark.parametrize("beta", [0, 0.5])
def test_sarsa_plans_for_epsilon_over_one_minus_beta(beta):
    mdp, method = MDP.random(5, 3, 1, discount=0.7), rso.combine("sarsa", rso.RSO(beta))
    planned = exact.backup(mdp, exact.solve(exact.surrogate(mdp, 0.3 / (1 - beta))).max(axis=1))
    learned = rso.run(mdp, method, epsilon=0.3, **LEARNING).q(method)
    np.testing.assert_allclose(learned.max(axis=1), planned.max(axis=1), atol=0.02)


def test_a_run_in_steps_stops_on_the_step_and_keeps_checkpoints():
    mdp = MDP.from_grid("S..G\n.CC.")
    settings = {"trials": 2, "epsilon": 0.5, "test_episodes": 0}
    long = rso.run(mdp, "surrogate", steps=3_000, checkpoints=30, **settings)
    short = rso.run(mdp, "surrogate", steps=100, checkpoints=1, **settings)
    assert long.scores.steps.tolist() == [3_000, 3_000]
    np.testing.assert_array_equal(long.policies("surrogate")[1, 0], exact.greedy(short.q("surrogate", 1), 0))
    visits, endings = long.q("surrogate", table="visits"), long.endings("train").iloc[0]
    assert endings["unrewarded end"] == visits[mdp.rewards[..., 0] < 0].sum()
    assert endings["rewarded end"] == visits[mdp.rewards[..., 0] > 0].sum()
    assert long.curves.step.tolist() == list(range(100, 3_001, 100))


def test_an_mdp_runs_the_same_interpreted():
    arguments, settings = (MDP.random(6, 2, 0), ["surrogate", "sarsa+uniform_0_1"]), {"trials": 1, "steps": 500}
    compiled, interpreted = (
        rso.run(*arguments, test_episodes=1, simulator=s, **settings) for s in ("compiled", "gymnasium")
    )
    assert compiled.scores.equals(interpreted.scores)
    np.testing.assert_array_equal(compiled.q("surrogate"), interpreted.q("surrogate"))


def test_bins_merge_the_states_of_an_mdp():
    runs = rso.run(MDP.from_grid("SSSS"), "bellman", bins=2, trials=1, steps=1_000)
    assert runs.q("bellman", table="visits").sum(axis=1).min() > 100
    assert runs.q("bellman").shape == (2, 4)


def test_a_tandem_acts_as_one_operator_and_learns_by_the_other():
    methods = ["bellman", "uniform_0_2", "observer+uniform_0_2", "teacher+uniform_0_2"]
    runs = rso.run(MDP.random(5, 3, 0, discount=0.7), methods, exploration="softmax", temperature=0.3, **LEARNING)
    for tandem, actor in (("observer+uniform_0_2", "bellman"), ("teacher+uniform_0_2", "uniform_0_2")):
        np.testing.assert_array_equal(runs.q(tandem, table="expected_q"), runs.q(actor))
    optimum, observer = exact.solve(MDP.random(5, 3, 0, discount=0.7)), runs.q("observer+uniform_0_2")
    np.testing.assert_allclose(runs.q("teacher+uniform_0_2"), optimum, atol=0.02)
    np.testing.assert_allclose(observer.max(axis=1), optimum.max(axis=1), atol=0.02)
    assert exact.gaps(observer).sum() > 5 * exact.gaps(optimum).sum()
