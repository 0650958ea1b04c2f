"""DDPG, Expected σ-DDPG and Surrogate σ-DDPG: Shani et al. (2019), Algorithms 5 and 6."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import equinox as eqx
import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import optax

from rso.deep import acting
from rso.deep.acting import NORM_EPSILON, OBSERVATION_CLIP
from rso.deep.fast import compiled, flat, shaped
from rso.deep.layers import dense
from rso.deep.replay import Batch, Replay
from rso.deep.settings import DDPGSettings
from rso.deep.testing import Player

OUTPUT_RANGE, MIN_VARIANCE = 3e-3, 1e-2


def affine(layer: Any, inputs: jax.Array) -> jax.Array:
    """Each sample is a column: XLA then transposes less, and an update takes 77 µs instead of 99."""
    return layer.weight[:, : len(inputs)] @ inputs + layer.bias[:, None]


def activation(norm: Any, inputs: jax.Array) -> jax.Array:
    """LayerNorm, then ReLU, on each column."""
    centred = inputs - inputs.mean(axis=0)
    unit = centred * jax.lax.rsqrt((centred**2).mean(axis=0) + norm.eps)
    return jax.nn.relu(unit * norm.weight[:, None] + norm.bias[:, None])


def near_zero(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jax.random.uniform(key, shape, minval=-OUTPUT_RANGE, maxval=OUTPUT_RANGE)


class Network(eqx.Module):
    """Two hidden layers. Actions, if it takes any, enter the second."""

    layers: tuple[eqx.nn.Linear, eqx.nn.Linear, eqx.nn.Linear]
    norms: tuple[eqx.nn.LayerNorm, eqx.nn.LayerNorm]

    def __init__(self, inputs: int, actions: int, hidden: int, outputs: int, bias: float, key: jax.Array) -> None:
        keys = jax.random.split(key, 3)
        self.layers = (
            dense(inputs, hidden, keys[0]),
            dense(hidden + actions, hidden, keys[1]),
            dense(hidden, outputs, keys[2], near_zero, bias),
        )
        self.norms = eqx.nn.LayerNorm(hidden, NORM_EPSILON), eqx.nn.LayerNorm(hidden, NORM_EPSILON)


def mu(actor: Network, states: jax.Array) -> jax.Array:
    """μ(s), by sample and dimension."""
    first, second, last = actor.layers
    hidden = activation(actor.norms[0], affine(first, states.T))
    return jnp.tanh(affine(last, activation(actor.norms[1], affine(second, hidden)))).T


def q(critic: Network, states: jax.Array, actions: jax.Array) -> jax.Array:
    """q(s, a), by draw and sample. The draws share all the work that depends on the state alone."""
    first, second, last = critic.layers
    hidden = activation(critic.norms[0], affine(first, states.T))
    from_actions = second.weight[:, len(hidden) :] @ jnp.concatenate(actions).T
    inputs = jnp.tile(affine(second, hidden), len(actions)) + from_actions
    return affine(last, activation(critic.norms[1], inputs)).reshape(actions.shape[:2])


def noisy_value(actor: Network, critic: Network, states: jax.Array, noise: jax.Array | None) -> jax.Array:
    """The mean of q(s, μ(s) + n) over the draws of n; without any, q(s, μ(s))."""
    chosen = mu(actor, states)[None]
    return q(critic, states, chosen if noise is None else jnp.clip(chosen + noise, -1, 1)).mean(axis=0)


def loss(settings: DDPGSettings, online: Any, target: Any, batch: Batch, noises: Any) -> tuple[jax.Array, jax.Array]:
    """The critic's loss plus the actor's, and `DDPG.measures`. Each loss has a gradient in its own network alone."""
    (actor, critic), (target_actor, target_critic) = online, target
    next_value = noisy_value(target_actor, target_critic, batch.next_states, noises[0])
    targets = batch.rewards + settings.discount * ~batch.terminals * next_value
    values = q(critic, batch.states, batch.actions[None])[0]
    critic_loss = ((values - targets) ** 2).mean()
    decay = settings.critic_l2 / 2 * sum((layer.weight**2).sum() for layer in critic.layers)
    actor_loss = -noisy_value(actor, jax.lax.stop_gradient(critic), batch.states, noises[1]).mean()
    return critic_loss + decay + actor_loss, jnp.stack([critic_loss, values.mean()])


class Weights(NamedTuple):
    online: jax.Array
    target: jax.Array
    optimiser: Any


def networks(settings: DDPGSettings, inputs: int, actions: int, seed: Any) -> tuple[Network, Network]:
    keys = jax.random.split(jax.random.key(seed))
    actor = Network(inputs, 0, settings.hidden, actions, np.arctanh(settings.initial_action), keys[0])
    return actor, Network(inputs, actions, settings.hidden, 1, 0.0, keys[1])


def normalised(states: jax.Array, scale: jax.Array) -> jax.Array:
    return jnp.clip((states[..., 0, :] - scale[0]) / scale[1], -OBSERVATION_CLIP, OBSERVATION_CLIP)


def policy_vector(actor: Network, scale: jax.Array) -> jax.Array:
    """The observations' means and spreads; then each layer's bias, its weights by input, and its LayerNorm."""
    parts: list[Any] = [scale]
    for layer, norm in zip(actor.layers, (*actor.norms, None), strict=True):
        parts += [layer.bias, layer.weight.T]
        if norm:
            parts += [norm.weight, norm.bias]
    return flat(parts)


def cycle(settings: DDPGSettings, like: Any, weights: Weights, scale: jax.Array, batches: Batch, noises: Any) -> Any:
    """An update for each batch. Returns the new weights and the mean measures, which are NaN after divergence."""
    sizes = [sum(leaf.size for leaf in jax.tree.leaves(network)) for network in like]
    rates = np.repeat(np.array([settings.actor_rate, settings.critic_rate], "float32"), sizes)

    def update(weights: Weights, inputs: Any) -> tuple[Weights, jax.Array]:
        online, target = shaped(weights.online, like), shaped(weights.target, like)
        gradient, measures = jax.grad(partial(loss, settings), has_aux=True)(online, target, *inputs)
        direction, optimiser = optax.scale_by_adam().update(flat(gradient), weights.optimiser)
        new = weights.online - rates * direction
        return Weights(new, optax.incremental_update(new, weights.target, settings.tau), optimiser), measures

    states, next_states = (
        normalised(x.reshape(*x.shape[:3], -1), scale) for x in (batches.states, batches.next_states)
    )
    batches = batches._replace(states=states, next_states=next_states)
    weights, measures = jax.lax.scan(update, weights, (batches, noises))
    finite = jnp.isfinite(weights.online).all() & jnp.isfinite(weights.optimiser.nu).all()
    return weights, jnp.where(finite, measures.mean(axis=0), jnp.nan)


@cache
def programs(settings: DDPGSettings, shape: tuple[int, ...], actions: int, draws: int) -> list[Callable[..., Any]]:
    """The functions that make, copy out and train the networks. A worker compiles them once for all its trials."""
    inputs, size = int(np.prod(shape)), (settings.cycle_updates, settings.batch_size)
    like, zeros = jax.eval_shape(partial(networks, settings, inputs, actions), 0), partial(np.zeros, dtype=np.float32)

    def start(seed: int) -> Weights:
        online = flat(networks(settings, inputs, actions, seed))
        return Weights(online, online.copy(), optax.scale_by_adam().init(online))

    def extract(online: jax.Array, scale: jax.Array) -> jax.Array:
        return policy_vector(shaped(online, like)[0], scale)

    weights, scale, states = jax.eval_shape(start, 0), zeros((2, inputs)), zeros((*size, 1, *shape))
    batches = Batch(states, zeros((*size, actions)), zeros(size), np.zeros(size, bool), states)
    noises = (zeros((size[0], draws, size[1], actions)) if draws else None,) * 2
    learn = compiled(partial(cycle, settings, like), weights, scale, batches, noises, donate=True)
    return [compiled(start, 0), compiled(extract, weights.online, scale), learn]


class DDPG:
    saved: tuple[str, ...] = ("rng", "weights", "moments", "seen", "actor")
    #: The critic's mean squared error, and its mean value of the sampled transitions.
    measures: tuple[str, ...] = ("loss", "q")

    def __init__(self, variant: str, settings: DDPGSettings, env: gym.Env[Any, Any], rng: np.random.Generator) -> None:
        self.settings, self.rng, self.stores_chosen = settings, rng, variant == "surrogate"
        self.draws = settings.draws if variant == "expected" and settings.sigma else 0
        self.frame = np.zeros(env.observation_space.shape or (), np.float32)
        self.action = np.zeros(gym.spaces.flatdim(env.action_space), np.float32)
        start, self.extract, self.cycle = programs(settings, self.frame.shape, self.action.size, self.draws)
        self.weights = start(int(rng.integers(2**31)))
        self.moments = np.zeros((3, self.frame.size))  # of the observations: their count, sum and sum of squares
        self.seen: list[np.ndarray] = []  # the observations since the last cycle
        unscaled = np.array([np.zeros(self.frame.size), np.ones(self.frame.size)], np.float32)
        self.actor = np.array(self.extract(self.weights.online, unscaled))
        acting.with_noise(self.mu(self.actor, self.frame), 0.0, self.action.copy())  # compiles both, outside the timing

    def mu(self, policy: np.ndarray, state: np.ndarray) -> np.ndarray:
        if state.size != self.frame.size:
            raise ValueError(f"the environment gave an observation of {state.size} numbers, not {self.frame.size}")
        return acting.mu(policy, state.astype(np.float32, copy=False).ravel(), self.settings.hidden, self.action.size)

    def policy(self) -> np.ndarray:
        return self.actor.copy()

    def player(self, policy: np.ndarray) -> Player:
        if policy.shape != self.actor.shape:
            raise ValueError("the stored policy doesn't fit this environment's observations and actions")
        return lambda state, rng: self.mu(policy, state)

    def noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        noise = rng.standard_normal((*shape, self.action.size), np.float32)
        noise *= self.settings.sigma
        return noise

    def act(self, state: np.ndarray, rng: np.random.Generator, step: int) -> tuple[np.ndarray, np.ndarray]:
        self.seen.append(state.flatten())
        chosen = self.mu(self.actor, state)
        played = acting.with_noise(chosen, self.settings.sigma, rng.standard_normal(len(chosen), np.float32))
        return played, chosen if self.stores_chosen else played

    def rescale(self) -> np.ndarray:
        """The mean and the spread of all observations so far."""
        seen, self.seen = np.array(self.seen, float), []
        if not np.isfinite(seen).all():
            raise ValueError("the environment gave an observation that is NaN or infinite")
        self.moments += [(seen**power).sum(axis=0) for power in range(3)]
        mean, square = self.moments[1:] / self.moments[0]
        return np.array([mean, np.sqrt(np.maximum(square - mean**2, MIN_VARIANCE))], np.float32)

    def learn(self, replay: Replay, steps: int) -> np.ndarray | None:
        if steps % self.settings.cycle_steps:
            return None
        scale, updates, size = self.rescale(), self.settings.cycle_updates, self.settings.batch_size
        batches = replay.sample(self.rng, updates, size)
        noises = tuple(self.noise(self.rng, updates, self.draws, size) if self.draws else None for _ in range(2))
        self.weights, measures = self.cycle(self.weights, scale, batches, noises)
        self.actor = np.array(self.extract(self.weights.online, scale))
        return np.asarray(measures)
