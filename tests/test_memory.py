"""Agents with tables of their own: Double and Speedy Q-learning, and a user's."""

import numpy as np
import pytest
from helpers import ROOT, assert_same

import rso
from rso import MDP, exact, memory
from rso.agents import Step

WORLD = MDP.random(5, 3, 0, discount=0.7)
SMALL = {"trials": 2, "episodes": 30, "max_steps": 20, "test_episodes": 3, "n_jobs": 1}
INTERPRETED = SMALL | {"simulator": "gymnasium"}
LEARNING = {"trials": 1, "steps": 3_000_000, "learning_rate": 1, "epsilon": 0.8, "max_steps": 10, "test_episodes": 0}


def after_one_step(name, table, coin=0.0):
    """Action 0 in state 0 pays 1 and leads to state 1, with γ = 0.5, β = 0.5 and a step size of 0.25."""
    method, table = rso.method(name), np.array(table, float)
    step = Step(0, 0, 0, False, 1.0, 0.5, 1, 0, 0, 0.5, 0.25, 0.0, False, 0.0, (1, 0), (1, 0), coin=coin)
    method.ready_rule.update(method.target, 2, compiled=False)(table, step)
    return table[0, :, 0].tolist()


def test_one_double_step_worked_by_hand():
    # Planes: q, visits, first and second. In state 1 the first prefers action 0, and the second action 1.
    table = [[[3, 5], [0, 0], [2, 6], [4, 4]], [[5, 7], [0, 0], [8, 4], [2, 10]]]
    assert after_one_step("double", table, 0.1) == [3, 1, 2, 4]  # the target is 1 + 0.5 · 2
    assert after_one_step("double", table, 0.9) == [2.875, 1, 2, 3.75]  # 1 + 0.5 · 4
    assert after_one_step("double+constant_1", table, 0.1) == [2.75, 1, 1.5, 4]  # less 0.5 of the first's gap of 4


@pytest.mark.parametrize(("seen_here", "seen_there", "carried"), [(-1, -1, 4), (-1, 0, 6), (0, -1, 0)])
def test_one_speedy_step_worked_by_hand(seen_here, seen_there, carried):
    # Planes: q, visits, change, earlier and seen. The episode is number 0, and the target 1 + 0.5 · 8.
    table = [[[2, 0], [0, 0], [1, 0], [7, 0], [seen_here, -1]], [[8, 0], [0, 0], [4, 0], [6, 0], [seen_there, -1]]]
    move = 0.25 * (5 - 2) + (1 - 2 * 0.25) * 0.5 * carried
    assert after_one_step("speedy", table) == [2 + move, 1, *([move, 1] if carried else [1 + move, 7]), 0]


@pytest.mark.parametrize("seed", range(3))
def test_double_and_speedy_converge_to_the_exact_q(seed):
    mdp = MDP.random(5, 3, seed, discount=0.7)
    methods = [rso.method(name, name=name, visit_decay=0.8) for name in ("double", "double+uniform_0_1")]
    runs, q = rso.run(mdp, [*methods, "speedy"], visit_decay=1, **LEARNING), exact.solve(mdp)
    for table in ("q", "first", "second"):
        np.testing.assert_allclose(runs.q("double", table=table), q, atol=0.01)
    np.testing.assert_allclose(runs.q("speedy"), q, atol=0.002)
    np.testing.assert_allclose(runs.q("double+uniform_0_1"), q - exact.gaps(q), atol=0.02)


def test_speedy_is_far_ahead_of_q_learning_at_the_step_size_of_its_paper():
    mdp = MDP.random(5, 3, 0, discount=0.95)
    runs = rso.run(mdp, ["bellman", "speedy"], visit_decay=1, **LEARNING | {"steps": 200_000})
    errors = {name: np.abs(runs.q(name) - exact.solve(mdp)).max() for name in runs.methods}
    assert errors["speedy"] < errors["bellman"] / 10


def maximisation_bias():
    """Sutton and Barto's example 6.7. In A, half of the actions go left to B and half end the episode. Each of B's ends
    it with a reward of mean −0.1 and variance 1, which a fair coin picks between two terminal states."""
    moves, rewards = np.zeros((5, 10, 5)), np.zeros((5, 10, 5))
    moves[0, :5, 1] = moves[0, 5:, 2] = moves[2:, :, 2] = 1
    moves[1, :, 3:], rewards[1, :, 3:] = 0.5, (0.9, -1.1)
    return MDP.from_arrays(moves, rewards, 1.0, terminal=[2, 3, 4], start=0)


def test_double_removes_the_maximisation_bias():
    runs = rso.run(maximisation_bias(), ["bellman", "double"], trials=200, episodes=300, test_episodes=0, cache=None)
    visits = {name: np.array([runs.q(name, trial, "visits") for trial in range(200)]) for name in runs.methods}
    left = {name: counts[:, 0, :5].sum() / counts[:, 0].sum() for name, counts in visits.items()}
    worth = {name: np.mean([runs.q(name, trial)[0, :5].max() for trial in range(200)]) for name in runs.methods}
    assert left["bellman"] > 0.4 and left["double"] < 0.2  # ε-greedy can't go left less than 5% of the time
    assert worth["bellman"] > 0 > worth["double"]  # going left is really worth −0.1


@rso.agent(trace=0)
def with_traces(step, q, trace, fading=0.5):
    """Q-learning whose error also reaches the entries of earlier steps."""
    error = step.reward + step.discount * q[step.next_state].max() - q[step.state, step.action]
    trace[step.state, step.action] = 1
    q += step.rate * error * trace
    trace *= 0.0 if step.last else step.discount * fading


def test_a_users_agent_with_a_parameter_worked_by_hand():
    corridor = MDP.from_arrays(np.eye(4)[[1, 2, 3, 3], None], [0, 0, 1, 0], 0.9, terminal=[3], start=0)
    swept = rso.sweep(corridor, with_traces, "fading", [0.5, 1], trials=1, episodes=1, learning_rate=1)
    for fading, runs in swept.runs.items():
        np.testing.assert_allclose(runs.q("with_traces")[:3, 0], (0.9 * fading) ** np.array([2, 1, 0]))
        assert not runs.q("with_traces", table="trace").any()


def test_compiled_and_interpreted_agents_learn_the_same():
    methods, quirks = ["double", "speedy"], {"initial_q": 1, "visit_decay": 0.5}
    assert_same(rso.run(WORLD, methods, **quirks, **SMALL), rso.run(WORLD, methods, **quirks, **INTERPRETED))


def test_tables_start_as_declared_and_rows_that_were_never_visited_are_kept():
    @rso.agent(copy="q", count=7)
    def elsewhere(step, q, copy, count):
        q[3] = 5

    lonely = MDP.from_arrays(np.eye(4)[:, None], np.zeros(4), 0.9, start=0)
    runs = rso.run(lonely, elsewhere, initial_q=2, **INTERPRETED)
    assert runs.q("elsewhere")[:, 0].tolist() == [2, 2, 2, 5]
    assert (runs.q("elsewhere", table="copy") == 2).all() and (runs.q("elsewhere", table="count") == 7).all()


def test_an_entrys_first_update_can_store_the_raw_reward():
    runs = rso.run(WORLD, "speedy", first_update="reward", **INTERPRETED | {"episodes": 1, "max_steps": 1})
    tried = runs.q("speedy", table="visits") > 0
    np.testing.assert_allclose(runs.q("speedy")[tried], exact.backup(WORLD, np.zeros(5))[tried])


def test_an_agent_that_overflows_has_diverged():
    @rso.agent
    def growing(step, q):
        q[step.state] = q[step.state] * 1e200 + 1

    assert rso.run(WORLD, growing, **INTERPRETED).scores.diverged.all()


def test_an_edit_to_what_an_agent_reads_gives_new_trials():
    size = np.ones(1)

    @rso.agent
    def constant(step, q):
        q[step.state, step.action] = size[0]

    for size[0] in (1, 2):
        assert rso.run(WORLD, constant, **SMALL).q("constant").max() == size[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rso.agent(lambda step, table: None), "has no argument 'q'"),
        (lambda: rso.agent(lambda step, q, trace: None), r"@rso.agent\(trace=0\)"),
        (lambda: rso.agent(lambda step, q: None, trace=0), "has no argument 'trace'"),
        (lambda: rso.agent(lambda step, q, visits: None, visits=0), "choose another name"),
        (lambda: rso.agent(lambda step, q, trace: None, trace="zero"), "start of the table trace"),
        (lambda: rso.agent("trace"), "takes a function"),
        (lambda: rso.agent(lambda step, q: step.actoin), "Did you mean 'action'"),
        (lambda: rso.agent(lambda step, q: np.random.rand()), "read step.coin"),
        (lambda: rso.agent(lambda step, q: q.tolist()), "numba can't compile the agent"),
        (lambda: rso.combine(with_traces, "constant_1"), "no argument `target`"),
        (lambda: "speedy+uniform_0_2", "is unsound"),
    ],
)
def test_slips_are_named_before_any_work(make, message, computed):
    with pytest.raises((TypeError, ValueError), match=message):
        rso.run(WORLD, make(), **SMALL)
    assert not computed


def test_the_manual_explains_every_field_of_a_step():
    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    assert all(f"`{name}`" in manual for name in memory.Experience._fields[:-1])
