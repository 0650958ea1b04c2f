"""DDQN's targets and gradients against cases worked by hand, and its variants against each other."""

import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from numpy import tanh

jax = pytest.importorskip("jax")

from deep_helpers import jobs, new_learner, train  # noqa: E402

import rso  # noqa: E402
from rso.deep import ddqn  # noqa: E402
from rso.deep.replay import Batch, Replay  # noqa: E402
from rso.deep.settings import MINATAR, TEXTBOOK, DDQNSettings  # noqa: E402
from rso.deep.tracing import traceable  # noqa: E402
from rso.deep.world import World  # noqa: E402
from rso.methods import named_operators  # noqa: E402
from rso.operators import bellman  # noqa: E402
from rso.store.trial import stream  # noqa: E402

#: Tables stand in for the networks. In state 1 the online one prefers action 0, and the target one action 2.
ONLINE, TARGET = jax.numpy.array([[1.0, 2, 3], [9, 0, 0]]), jax.numpy.array([[7.0, 3, 1], [2, 4, 12]])
#: Action 1 in state 0 pays 1, and leads to state 1, to the end, or back to state 0.
BATCH = Batch(np.zeros(3, int), np.ones(3, int), np.ones(3), np.array([False, True, False]), np.array([1, 1, 0]))
SMALL = {"steps": 300, "evaluations": 1, "test_episodes": 1, "hidden": 8, "learning_starts": 10, "target_period": 20}
SMALL |= {"best_episodes": 1, "epsilon_steps": 0, "epsilon": 0.5}


def table(values):
    return lambda states: values[states]


def trained(method, problem="CartPole-v1", **changes):
    (job,) = jobs("ddqn", problem, method, SMALL | changes)
    agent = new_learner(job)
    record, learned = train(job, agent)
    return learned["policy"], record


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
    _, goals = jax.jit(lambda batch: ddqn.targets(rule, 0.5, table(ONLINE), table(TARGET), batch, 1.5, 0))(BATCH)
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
    (job,), rng, state = jobs("ddqn", "CartPole-v1", variant, SMALL), stream(0, 0, 0), np.ones((1, 4))
    agent = new_learner(job)
    played, stored = np.transpose([agent.act(state, rng, 0) for _ in range(1_000)])
    assert np.mean(played != agent.greedy(agent.weights.online, state)) == pytest.approx(0.25, abs=0.05)
    assert np.all(stored == (agent.greedy(agent.weights.online, state) if variant == "surrogate" else played))


def test_the_variants_differ_and_coincide_without_exploration():
    variants = ("baseline", "expected", "surrogate")
    assert len({trained(method)[0].tobytes() for method in (*variants, "uniform_0_2")}) == 4
    assert len({trained(method, epsilon=0)[0].tobytes() for method in variants}) == 1


def test_updates_copies_and_epsilon_keep_their_schedules():
    settings = replace(TEXTBOOK, learning_starts=6, update_period=3, target_period=10, epsilon=0.2, epsilon_steps=8)
    agent = ddqn.DDQN(rso.method("baseline"), settings, 1, gym.make("CartPole-v1"), stream(0, 0, 0))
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


@pytest.mark.parametrize("target", [lambda t: t.q if t.q > 0 else 1.0, lambda t: t.q / t.visits, lambda t: t.row])
def test_an_operator_that_cannot_run_is_refused_at_once(target):
    with pytest.raises(TypeError, match="operator '<lambda>'"):
        jobs("ddqn", "CartPole-v1", target, {})


@pytest.mark.parametrize("target", [lambda t: t.row[2], lambda t: t.next_row[t.action + t.update]])
def test_an_index_past_the_last_action_raises(target):
    with pytest.raises(IndexError, match=r"past the last action|out of bounds"):
        trained(target)


def test_each_variable_is_clipped_on_its_own():
    optimiser, gradient = ddqn.optimiser(DDQNSettings()), (np.array([30.0, 40.0]), np.array([3.0, 4.0]))
    _, state = optimiser.update(gradient, optimiser.init(gradient))
    np.testing.assert_allclose(ddqn.optax.tree.get(state, "mu"), 0.1 * np.array([[6, 8], [3, 4]]), rtol=1e-5)


def test_the_measures_by_hand():
    # Q(0, ·) is 1, 2, 3. The errors of Q(0, 1) are 0, 0.5 and 3, whose Huber losses are 0, 0.125 and 2.5.
    _, measures = ddqn.loss(table(ONLINE), BATCH, np.array([2, 2.5, 5]))
    np.testing.assert_allclose(measures, [2.625 / 3, 2, 1], rtol=1e-6)


def test_layers_start_as_in_the_papers_code():
    network = ddqn.Network(MINATAR, (1, 10, 10, 4), 6, False, jax.random.key(0))
    fans = [9 * (4 + 16), 16 * 64 + 128, 128 + 6]
    for layer, fan in zip(network.convolutions + network.dense, fans, strict=True):
        assert 0.95 * np.sqrt(6 / fan) < abs(layer.weight).max() <= np.sqrt(6 / fan)
        assert not layer.bias.any()


@pytest.mark.parametrize(("high", "scale"), [(255, 1 / 255), (1, 1)])
def test_bytes_are_pixels_only_if_their_bounds_say_so(high, scale):
    env = gym.make("CartPole-v1")
    env.observation_space = gym.spaces.Box(0, high, (2,), np.uint8)
    settings = replace(TEXTBOOK, hidden=(), learning_starts=0)
    agent = ddqn.DDQN(rso.method("baseline"), settings, 1, env, stream(0, 0, 0))
    replay, column = Replay(9, agent.frame, agent.action, 1), np.array(agent.weights.online[0])[:, 0]
    replay.begin(np.ones(2))
    replay.add(0, 1, True, np.ones(2))
    assert agent.learn(replay, 1)[1] == pytest.approx(scale * column.sum(), rel=1e-4)


def test_atari_fires_for_an_idle_agent_and_loses_lives_within_a_game():
    (job,) = jobs("ddqn", "BreakoutNoFrameskip-v4", "baseline", {"convolutions": [(2, 8, 8)], "hidden": 8})
    world, agent, terminals, over = World(job.task, 0, 0), new_learner(job), 0, False
    world.start()
    while not over:
        _, _, terminal, over = world.step(0)
        terminals += terminal
    assert terminals == 5 and len(world.scores) == 1 and world.lengths[0] < 1_000
    assert Replay(10_000, agent.frame, agent.action, job.task.stack).frames.nbytes == 10_005 * 84 * 84


@rso.operator(beta=1)
def clipped(t, limit=3.0):
    return t.reward + t.discount * t.next_value - t.beta * min(t.value - t.q, limit)


def softened(gap):
    return tanh(gap) + math.exp(-gap) * math.sqrt(4)


def with_numpy(t):
    return t.reward + t.discount * np.log(np.exp(t.next_row).sum()) - softened(max(t.row) - t.q)


@pytest.mark.parametrize("method", [clipped, rso.method(clipped, limit=0.5), with_numpy])
def test_an_operator_for_numbers_gives_the_same_target_under_jax(method):
    method = rso.method(method)
    rule = ddqn.Rule(traceable(method.operator.target, method.numbers), 0.0)
    _, goals = jax.jit(lambda batch: ddqn.targets(rule, 0.5, table(ONLINE), table(TARGET), batch, 1.5, 0))(BATCH)
    row, next_row = np.array(TARGET)
    t = rso.Transition(1.0, 0.5, 3.0, 7.0, 4.0, 2.0, 1.5, 1, row, next_row, False, 0, None)
    assert goals[0] == pytest.approx(method.operator.target(t, **method.numbers), rel=1e-5)


def test_a_deep_method_has_parameters_and_settings_of_its_own():
    # With a limit of 0 nothing is taken off the target.
    plain = trained("baseline", learning_rate=0.01)[0]
    np.testing.assert_allclose(trained(rso.method(clipped, limit=0, learning_rate=0.01))[0], plain, atol=1e-5)
    assert not np.allclose(trained(clipped, learning_rate=0.01)[0], plain, atol=1e-5)
    with pytest.raises(ValueError, match="agent of the tabular learner"):
        jobs("ddqn", "CartPole-v1", rso.method("double"), {})
