"""DDQN's targets and gradients against cases worked by hand, and its variants against each other."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

jax = pytest.importorskip("jax")

import rso  # noqa: E402
from rso import deep  # noqa: E402
from rso.deep import ddqn, training  # noqa: E402
from rso.deep.environments import World  # noqa: E402
from rso.deep.replay import Batch, Replay  # noqa: E402
from rso.deep.settings import MINATAR, TEXTBOOK, DDQNSettings  # noqa: E402
from rso.methods import named_operators  # noqa: E402
from rso.operators import bellman  # noqa: E402
from rso.tabular.training import stream  # noqa: E402

#: Tables stand in for the networks. In state 1 the online one prefers action 0, and the target one action 2.
ONLINE, TARGET = jax.numpy.array([[1.0, 2, 3], [9, 0, 0]]), jax.numpy.array([[7.0, 3, 1], [2, 4, 12]])
#: Action 1 in state 0 pays 1, and leads to state 1, to the end, or back to state 0.
BATCH = Batch(np.zeros(3, int), np.ones(3, int), np.ones(3), np.array([False, True, False]), np.array([1, 1, 0]))
SMALL = {"steps": 300, "evaluations": 1, "test_episodes": 1, "hidden": 8, "learning_starts": 10, "target_period": 20}
SMALL |= {"epsilon_steps": 0, "epsilon": 0.5}


def table(values):
    return lambda states: values[states]


def trained(method, problem="CartPole-v1", **changes):
    (job,) = deep.jobs("ddqn", problem, method, SMALL | changes, None)
    agent = job.agent(job.make(), stream(0, 0, training.LEARNING))
    record = training.train(agent, job.make, job.settings, 0, 0, None, lambda: False)
    return np.concatenate([np.ravel(array) for array in agent.weights.online]), record


@pytest.mark.parametrize(
    ("operator", "alpha", "expected"),
    [
        ("bellman", 0, [1 + 0.5 * 2, 1, 1 + 0.5 * 1]),
        ("bellman", 0.25, [1 + 0.5 * (0.75 * 2 + 0.25 * 6), 1, 1 + 0.5 * (0.75 * 1 + 0.25 * 11 / 3)]),
        ("consistent", 0, [2, 1, 1 + 0.5 * 3]),
        ("uniform_0_2", 0, [2 - 1.5 * 4, 1 - 1.5 * 4, 1.5 - 1.5 * 4]),  # the gap is 7 − 3
        ("persistent_advantage", 0, [1 + 0.5 * 4, 1, 1 + 0.5 * 3]),
    ],
)
def test_targets_by_hand(operator, alpha, expected):
    rule = ddqn.Rule(named_operators()[operator].target, alpha)
    goals = jax.jit(lambda batch: ddqn.targets(rule, 0.5, table(ONLINE), table(TARGET), batch, 1.5, 0))(BATCH)
    np.testing.assert_allclose(goals, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "gradient", "step"),
    [
        # The rewards are clipped to 1, so the errors of Q(0, 1) = 2 are 0, 1 and 0.5. Adam's first step is its rate.
        (DDQNSettings(), 1.5 / 3, 1e-4),
        (DDQNSettings(max_gradient_norm=0.25), 0.25, 1e-4),
        # Unclipped they are −4, −3 and −3.5, and Huber's loss has a slope of −1 at each.
        (MINATAR, -1, -2.5e-4 / (np.sqrt(0.05 - 0.05**2) + 0.01)),
    ],
)
def test_one_update_by_hand_in_many_runs_at_once(settings, gradient, step):
    settings, batch = replace(settings, discount=0.5), BATCH._replace(rewards=np.full(3, 5.0))

    def update(online):
        weights, rule = ddqn.Weights(online, ddqn.optimiser(settings).init(online)), ddqn.Rule(bellman.target, 0)
        return ddqn.descend(settings, rule, table, weights, TARGET, batch, 0.0, 0)[0]

    new, entry = jax.jit(jax.vmap(update))(np.array([ONLINE] * 2)), np.array([[[0, 1, 0], [0, 0, 0]]] * 2)
    share = 0.1 if settings.optimiser == "adam" else 0.05
    np.testing.assert_allclose(ddqn.optax.tree.get(new.optimiser, "mu"), share * gradient * entry, rtol=1e-5)
    np.testing.assert_allclose(ONLINE - new.online, step * entry, rtol=5e-3)


@pytest.mark.parametrize("stride", [1, 2])
def test_convolutions_are_sums_over_windows(stride):
    rng = np.random.default_rng(0)
    images, weight = rng.normal(size=(2, 7, 6, 4)), rng.normal(size=(3, 3, 4, 5))
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), (1, 2))[:, ::stride, ::stride]
    found = jax.jit(ddqn.convolve, static_argnums=2)(images, weight, stride)
    np.testing.assert_allclose(found, np.einsum("nhwcij,ijcf->nhwf", windows, weight), atol=1e-4)


@pytest.mark.parametrize("variant", ["baseline", "expected", "surrogate"])
def test_only_surrogate_stores_the_chosen_action(variant):
    (job,), rng, state = deep.jobs("ddqn", "CartPole-v1", variant, SMALL, None), stream(0, 0, 0), np.ones((1, 4))
    agent = job.agent(job.make(), rng)
    played, stored = np.transpose([agent.act(state, rng, 0) for _ in range(1_000)])
    assert np.mean(played != agent.greedy(state)) == pytest.approx(0.25, abs=0.05)
    assert np.all(stored == (agent.greedy(state) if variant == "surrogate" else played))


def test_the_variants_differ_and_coincide_without_exploration():
    variants = ("baseline", "expected", "surrogate")
    assert len({trained(method)[0].tobytes() for method in (*variants, "uniform_0_2")}) == 4
    assert len({trained(method, epsilon=0, alpha=0)[0].tobytes() for method in variants}) == 1


def test_updates_copies_and_epsilon_keep_their_schedules():
    settings = replace(TEXTBOOK, learning_starts=6, update_period=3, target_period=10, epsilon=0.2, epsilon_steps=8)
    agent = ddqn.DDQN("baseline", bellman, settings, 1, gym.make("CartPole-v1"), stream(0, 0, 0))
    replay, updates, fresh = Replay(9, agent.frame, agent.action, 1), [], []
    replay.begin(np.ones(4))
    replay.add(0, 1, True, np.ones(4))
    for steps in range(1, 13):
        agent.learn(replay, steps)
        updates.append(agent.updates)
        fresh += [steps] * np.array_equal(agent.target[-1], agent.weights.online[-1])
    assert updates == [0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3] and fresh == [1, 2, 3, 4, 5, 10, 11]
    assert [agent.epsilon(step) for step in (0, 4, 8, 99)] == pytest.approx([1, 0.6, 0.2, 0.2])


def test_a_users_operator_gets_its_betas_and_its_divergence_is_kept():
    limit = [20]

    @rso.operator(beta=lambda updates: updates)
    def explosive(t):
        return t.reward / (t.beta < limit[0])

    assert trained(explosive)[1]["diverged_at"] == 9 + 20
    limit[0] = 50
    assert trained(explosive)[1]["diverged_at"] == 9 + 50


@pytest.mark.parametrize("target", [lambda t: min(t.q, 1), lambda t: t.q / t.visits, lambda t: t.row])
def test_an_operator_that_cannot_run_is_refused_at_once(target):
    with pytest.raises(TypeError, match="operator '<lambda>'"):
        deep.jobs("ddqn", "CartPole-v1", target, {}, None)


def test_atari_loses_lives_within_a_game_and_keeps_single_frames_of_bytes():
    (job,) = deep.jobs("ddqn", "BreakoutNoFrameskip-v4", "baseline", {"convolutions": [(2, 8, 8)], "hidden": 8}, None)
    world, rng, terminals, over = World(job.make, stream(0, 0, 0)), stream(0, 0, 1), 0, False
    agent = job.agent(world.env, rng)
    world.reset()
    while not over:
        _, _, terminal, over = world.step(rng.integers(4))
        terminals += terminal
    assert terminals == 5 and len(world.scores) == 1 and agent.stack == 4
    assert Replay(10_000, agent.frame, agent.action, agent.stack).frames.nbytes == 10_005 * 84 * 84
