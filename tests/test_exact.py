"""Finite MDPs and the exact solvers, against closed forms and Gymnasium."""

import gymnasium as gym
import numpy as np
import pytest

import rso
from rso import MDP, exact

ONE_STATE = MDP.from_arrays([[[1], [1]]], [[0, -1]], 0.9)


def test_a_corridor_by_hand():
    mdp = MDP.from_grid("S.G\n#C#", discount=0.5)
    np.testing.assert_allclose(exact.solve(mdp)[:2], [[0.25, 0.5, 0.25, 0.25], [0.5, 1, -1, 0.25]])


@pytest.mark.parametrize("text", ["S.G\r\n#C#\r\n", "\n    S . G\n    # C #\n\n", "S.G \n\t#C#", "\ufeffS.G\n#C#"])
def test_a_grid_as_people_type_it(text):
    np.testing.assert_array_equal(MDP.from_grid(text).next_states, MDP.from_grid("S.G\n#C#").next_states)


def test_cliff_walking_is_thirteen_steps():
    values = exact.solve(MDP.from_gymnasium("CliffWalking-v1", 0.9)).max(axis=1)
    assert values[36] == pytest.approx(-(1 - 0.9**13) / (1 - 0.9))


def test_evaluation_agrees_with_episodes_on_gymnasium():
    mdp, env = MDP.from_gymnasium("FrozenLake-v1", 0.95), gym.make("FrozenLake-v1", max_episode_steps=-1)
    q, returns = exact.solve(mdp), []
    for seed in range(1_000):
        state, ended, weight = env.reset(seed=seed)[0], False, 1 / 0.95
        while not ended:
            state, reward, ended, _, _ = env.step(int(q[state].argmax()))
            weight *= 0.95
        returns.append(weight * reward)
    assert exact.evaluate(mdp, exact.greedy(q))[0] == pytest.approx(np.mean(returns), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_solvers_agree_with_plain_iteration_on_dense_arrays(seed):
    rng = np.random.default_rng(seed)
    P, R, alpha, base = (
        rng.dirichlet(np.ones(5), (5, 3)),
        rng.normal(size=(5, 3)),
        rng.random(5),
        rng.dirichlet([1] * 3, 5),
    )
    mdp, q, conscious = MDP.from_arrays(P, R, 0.8), np.zeros((5, 3)), np.zeros(5)
    for _ in range(200):
        q, own = R + 0.8 * P @ q.max(axis=1), R + 0.8 * P @ conscious
        conscious = (1 - alpha) * own.max(axis=1) + alpha * (base * own).sum(axis=1)
    np.testing.assert_allclose(exact.solve(mdp), q)
    np.testing.assert_allclose(exact.iterate(mdp, "bellman", 200)[-1], q)
    np.testing.assert_allclose(exact.solve(exact.surrogate(mdp, alpha, base)).max(axis=1), conscious)


def test_the_papers_example_of_a_gain_that_is_not_monotone():
    moves = np.eye(4)[[[1, 2], [3, 3], [3, 3], [3, 3]]]
    mdp = MDP.from_arrays(moves, [[0, 0], [0.8, 0.8], [1, 0], [0, 0]], 0.9, terminal=[3])
    policy = exact.greedy(exact.solve(exact.surrogate(mdp, 0.25, [0, 1])))
    values = [exact.evaluate(mdp, exact.mixture(policy, beta, [0, 1]))[0] / 0.9 for beta in (0.25, 0.1, 0)]
    assert values == pytest.approx([0.7875, 0.81, 0.8])


@pytest.mark.parametrize(("operator", "gap"), [("bellman", 0.1), ("consistent", 0.1 / (1 - 0.45)), ("advantage", 1)])
def test_the_cake_gaps(operator, gap):
    bad = -2 * 1.1 / 0.9 * 0.1
    cake = MDP.from_arrays([[[0.5, 0.5], [1, 0]], [[0, 1], [0, 1]]], [[1, 0], [bad, bad]], 0.9)
    assert exact.gaps(exact.iterate(cake, operator, 500)[-1])[0, 0] == pytest.approx(gap)


def test_iteration_takes_one_beta_a_sweep():
    gaps = -exact.iterate(ONE_STATE, "alternating", 3, start=[0, -1])[:, 0, 1]
    assert gaps.tolist() == [1, 1.5, 3.25, 2.625]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MDP.from_arrays([[[1, 0]], [[0.5, 0.4]]], [[0], [0]], 0.9), r"P\[1, 0\] sums to 0.9"),
        (lambda: MDP.from_arrays([[[1.5, -0.5]], [[1, 0]]], [[0], [0]], 0.9), "negative probability"),
        (lambda: MDP.from_arrays([[[1]]], [0, 1], 0.9), "R must have the shape"),
        (lambda: MDP.from_arrays([[[1]]], [[0]], 0.9, terminal=[4]), "terminal"),
        (lambda: MDP.from_grid("S..\n.G"), "ragged: row 2 has 2 cells and row 1 has 3"),
        (lambda: MDP.from_grid("S.x"), "row 1 has 'x'"),
        (lambda: MDP.from_grid("..G"), "needs a start"),
        (lambda: MDP.from_gymnasium("CartPole-v1"), "no transition table"),
        (lambda: exact.solve(MDP.from_grid("SG", discount=1)), "need a discount γ below 1"),
        (lambda: MDP.from_grid("SG", discount=1.1), "discount must be between 0 and 1"),
        (lambda: exact.surrogate(ONE_STATE, 1.2), "alpha must be between 0 and 1"),
        (lambda: exact.surrogate(ONE_STATE, 0.2, [0.5, 0.6]), "must sum to 1"),
        (lambda: rso.run(ONE_STATE, "expected", alpha=-0.1), "alpha must be between 0 and 1"),
        (lambda: rso.run(ONE_STATE, "expected", alpha=[0.1, 0.2]), "has shape"),
        (lambda: rso.run(ONE_STATE, "surrogate", alpha=0.1, epsilon=0.2), "alpha can't differ from epsilon"),
        (lambda: rso.run("mountain_car", "expected"), "pass exploration='epsilon_greedy'"),
        (lambda: rso.run(ONE_STATE, "expected+uniform_0_2"), "unsound"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
