"""DDPG's targets and gradients against cases worked by hand, and its variants against each other."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

jax = pytest.importorskip("jax")

import equinox as eqx  # noqa: E402
from deep_helpers import jobs, new_learner, train  # noqa: E402

from rso.deep import acting, ddpg  # noqa: E402
from rso.deep.fast import flat, shaped  # noqa: E402
from rso.deep.replay import Batch  # noqa: E402
from rso.deep.settings import DDPGSettings  # noqa: E402
from rso.store.trial import stream  # noqa: E402

SETTINGS = DDPGSettings(discount=0.5, critic_l2=0.0, hidden=8)
BANDIT = {
    "sigma": 1 / 3,
    "initial_action": 1 / 3,
    "critic_l2": 0,
    "evaluations": 1,
    "test_episodes": 1,
    "best_episodes": 1,
}
# A constant observation is scaled to 0, where only the actor's last bias learns.
BANDIT |= {"actor_rate": 5e-4}


class Bandit(gym.Env):
    """Proposition 7 of Shani et al.: peaks near ±1, and under noise of σ = 1 a best mean of 0."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (1,)), gym.spaces.Box(-3, 3, (1,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward = (np.exp(-((action[0] - 1) ** 2)) + np.exp(-((action[0] + 1) ** 2))) / (2 * np.sqrt(np.pi))
        return np.zeros(1, np.float32), reward, True, False, {}


def trained(job, trial=0):
    agent = new_learner(job, trial)
    train(job, agent, trial)
    return agent


class Toy(eqx.Module):
    """Stands in for a network: μ(s) = w s, or q(s, a) = w s a²."""

    w: float
    layers: tuple = ()


@pytest.fixture
def gradients(monkeypatch):
    monkeypatch.setattr(ddpg, "mu", lambda actor, states: actor.w * states)
    monkeypatch.setattr(ddpg, "q", lambda critic, states, actions: (critic.w * states * actions**2)[..., 0])

    def compute(noises, terminal=False):
        one = np.ones((1, 1))
        batch = Batch(one, 0.5 * one, np.array([1.0]), np.array([terminal]), 2 * one)
        online, target = (Toy(0.5), Toy(2.0)), (Toy(0.25), Toy(4.0))
        actor, critic = jax.grad(partial(ddpg.loss, SETTINGS), has_aux=True)(online, target, batch, noises)[0]
        return float(actor.w), float(critic.w)

    return compute


def test_baseline_by_hand(gradients):
    # μ⁻(2) = 0.5 and q⁻ = 4·2·0.25 = 2, so y = 1 + 0.5·2 = 2. q = 2·0.25 = 0.5, and ∂q/∂w = 0.25.
    # The actor: −∂q/∂a = −2·2·0.5 at a = μ(1) = 0.5.
    assert gradients((None, None)) == pytest.approx((-2, 2 * (0.5 - 2) * 0.25))


def test_a_termination_does_not_bootstrap(gradients):
    assert gradients((None, None), terminal=True) == pytest.approx((-2, 2 * (0.5 - 1) * 0.25))


def test_expected_by_hand(gradients):
    # The target's actions are 0.25 and 1.5, clipped to 1: q⁻ = 8·(1/16 + 1)/2 = 4.25, so y = 3.125.
    # The actor's are 0.75, where ∂q/∂a = 3, and 1.25, which is clipped and so has no gradient.
    noises = np.array([-0.25, 1.0]).reshape(2, 1, 1), np.array([0.25, 0.75]).reshape(2, 1, 1)
    assert gradients(noises) == pytest.approx((-1.5, 2 * (0.5 - 3.125) * 0.25))


def test_the_networks_agree_with_the_library_layers():
    rng, like = np.random.default_rng(0), ddpg.networks(SETTINGS, 3, 2, 0)
    actor, critic = shaped(rng.normal(size=flat(like).size).astype(np.float32), like)
    states, actions = rng.normal(size=(5, 3)), rng.normal(size=(4, 5, 2))

    def plain(network, state, action):
        hidden = jax.nn.relu(network.norms[0](network.layers[0](state)))
        return network.layers[2](jax.nn.relu(network.norms[1](network.layers[1](np.concatenate([hidden, action])))))

    chosen = [np.tanh(plain(actor, state, [])) for state in states]
    values = [[plain(critic, *pair)[0] for pair in zip(states, draw, strict=True)] for draw in actions]
    np.testing.assert_allclose(jax.jit(ddpg.mu)(actor, states), chosen, atol=1e-4)
    np.testing.assert_allclose(jax.jit(ddpg.q)(critic, states, actions), values, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_actor_that_plays_is_the_actor_that_learns(seed):
    rng, like = np.random.default_rng(seed), ddpg.networks(SETTINGS, 3, 2, 0)
    actor, _ = shaped(rng.normal(0, 0.5, flat(like).size).astype(np.float32), like)
    scale, states = rng.uniform(0.5, 2, (2, 3)).astype(np.float32), rng.normal(0, 6, (50, 1, 3)).astype(np.float32)
    policy = np.array(ddpg.policy_vector(actor, scale))
    played = [acting.mu(policy, state[0], 8, 2) for state in states]
    np.testing.assert_allclose(played, ddpg.mu(actor, ddpg.normalised(states, scale)), atol=1e-5)


def test_layers_start_as_in_the_papers_code():
    _, critic = ddpg.networks(DDPGSettings(), 17, 6, 0)
    for layer, limit in zip(critic.layers, [np.sqrt(6 / (17 + 64)), np.sqrt(6 / (70 + 64)), 3e-3], strict=True):
        assert 0.9 * limit < abs(layer.weight).max() <= limit
        assert not layer.bias.any()


def test_the_measures_are_the_critics_error_and_value(gradients):
    one = np.ones((1, 1))
    batch = Batch(one, 0.5 * one, np.array([1.0]), np.array([False]), 2 * one)
    _, measures = ddpg.loss(SETTINGS, (Toy(0.5), Toy(2.0)), (Toy(0.25), Toy(4.0)), batch, (None, None))
    assert measures.tolist() == [(0.5 - 2) ** 2, 0.5]


def test_one_update_takes_adam_steps_and_moves_the_target_in_many_runs_at_once():
    settings, rng = replace(SETTINGS, critic_l2=0.5), np.random.default_rng(0)
    like = ddpg.networks(settings, 3, 2, 0)
    online, target = rng.normal(size=(2, 2, flat(like).size)).astype(np.float32)  # by run
    states, next_states = rng.normal(3, 8, size=(2, 2, 1, 4, 1, 3))
    batches = Batch(states, rng.normal(size=(2, 1, 4, 2)), np.ones((2, 1, 4)), np.zeros((2, 1, 4), bool), next_states)
    weights = ddpg.Weights(online, target, jax.vmap(ddpg.optax.scale_by_adam().init)(online))
    scale = np.array([[3.0] * 3, [2.0] * 3])
    learn = jax.jit(jax.vmap(lambda w, b: ddpg.cycle(settings, like, w, scale, b, (None, None))))
    new, measures = learn(weights, batches)

    without_decay = jax.jit(jax.grad(partial(ddpg.loss, SETTINGS), has_aux=True))
    for run in range(2):
        inputs = [np.clip((x[run, 0, :, 0] - 3) / 2, -5, 5) for x in (states, next_states)]
        batch = Batch(inputs[0], batches.actions[run, 0], np.ones(4), np.zeros(4, bool), inputs[1])
        nets = shaped(online[run], like)
        actor, critic = without_decay(nets, shaped(target[run], like), batch, (None, None))[0]
        decayed = [critic.layers[i].weight + 0.5 * nets[1].layers[i].weight for i in range(3)]
        critic = eqx.tree_at(lambda net: [layer.weight for layer in net.layers], critic, decayed)
        gradient = np.asarray(flat((actor, critic)))
        np.testing.assert_allclose(new.optimiser.mu[run], 0.1 * gradient, rtol=1e-3, atol=1e-5)
        # Adam's first step is the rate, against the gradient's sign.
        step, clear = np.concatenate([1e-4 * np.sign(flat(actor)), 1e-3 * np.sign(flat(critic))]), abs(gradient) > 1e-4
        np.testing.assert_allclose((online - new.online)[run][clear], step[clear], atol=1e-6)
    np.testing.assert_allclose(new.target, 0.99 * target + 0.01 * new.online, atol=1e-6)
    assert np.isfinite(measures).all()


@pytest.mark.parametrize("variant", ["baseline", "expected", "surrogate"])
def test_only_surrogate_stores_the_chosen_action(variant, monkeypatch):
    (job,) = jobs("ddpg", Bandit, variant, BANDIT | {"steps": 400})
    agent, played, replays = new_learner(job), [], []
    step = Bandit.step
    monkeypatch.setattr(Bandit, "step", lambda self, action: played.append(action[0]) or step(self, action))
    agent.learn = lambda replay, steps: replays.append(replay)
    train(job, agent)
    stored, played = 3 * replays[0].actions[:800:2, 0], np.array(played[:400])
    assert played.mean() == pytest.approx(1, abs=0.15) and played.std() == pytest.approx(1, abs=0.15)
    assert played.max() == 3
    np.testing.assert_allclose(stored, 1 if variant == "surrogate" else played, atol=0.05)


def test_observations_are_scaled_by_their_running_moments():
    agent = new_learner(jobs("ddpg", Bandit, "baseline", BANDIT | {"steps": 6_000})[0])
    for values in ([1, 3], [5, 7]):
        for value in values:
            agent.act(np.full((1, 1), value, np.float32), stream(0, 0, 0), 0)
        scale = agent.rescale()
    np.testing.assert_allclose(scale[:, 0], [4, np.sqrt(5)], rtol=1e-6)


def test_without_noise_the_variants_coincide():
    variants = jobs("ddpg", Bandit, None, BANDIT | {"steps": 300, "sigma": 0})
    baseline, expected, surrogate = (trained(job).weights.online for job in variants)
    assert np.array_equal(baseline, expected) and np.array_equal(baseline, surrogate)


def test_draws_of_zero_give_the_baseline_gradient(gradients):
    assert gradients((np.zeros((10, 1, 1)),) * 2) == pytest.approx(gradients((None, None)))


@pytest.mark.parametrize(("variant", "goal"), [("baseline", 1), ("expected", 0), ("surrogate", 0)])
def test_conscious_agents_find_the_best_mean_under_noise(variant, goal):
    (job,) = jobs("ddpg", Bandit, variant, BANDIT | {"steps": 6_000})
    agents = [trained(job, trial) for trial in range(4)]
    means = [3 * agent.mu(agent.policy(), np.zeros(1))[0] for agent in agents]
    assert np.mean(means) == pytest.approx(goal, abs=0.35)
