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

from rso.deep.fast import compiled, flat, shaped, sizes
from rso.deep.replay import Batch, Replay
from rso.deep.settings import DDPGSettings

OUTPUT_RANGE, OBSERVATION_CLIP, MIN_VARIANCE = 3e-3, 5.0, 1e-2


def affine(layer: Any, inputs: jax.Array) -> jax.Array:
    """Each sample is a column: XLA then transposes less, and an update takes 77 µs instead of 99."""
    return layer.weight[:, : len(inputs)] @ inputs + layer.bias[:, None]


def activation(norm: Any, inputs: jax.Array) -> jax.Array:
    """LayerNorm, then ReLU, on each column."""
    centred = inputs - inputs.mean(axis=0)
    unit = centred * jax.lax.rsqrt((centred**2).mean(axis=0) + norm.eps)
    return jax.nn.relu(unit * norm.weight[:, None] + norm.bias[:, None])


class Network(eqx.Module):
    """Two hidden layers. Actions, if it takes any, enter the second."""

    layers: tuple[eqx.nn.Linear, eqx.nn.Linear, eqx.nn.Linear]
    norms: tuple[eqx.nn.LayerNorm, eqx.nn.LayerNorm]

    def __init__(self, inputs: int, actions: int, hidden: int, outputs: int, bias: float, key: jax.Array) -> None:
        keys = jax.random.split(key, 3)
        weight = jax.random.uniform(keys[2], (outputs, hidden), minval=-OUTPUT_RANGE, maxval=OUTPUT_RANGE)
        last = eqx.nn.Linear(hidden, outputs, key=keys[2])
        self.layers = (
            eqx.nn.Linear(inputs, hidden, key=keys[0]),
            eqx.nn.Linear(hidden + actions, hidden, key=keys[1]),
            eqx.tree_at(lambda layer: (layer.weight, layer.bias), last, (weight, jnp.full(outputs, bias, "float32"))),
        )
        self.norms = eqx.nn.LayerNorm(hidden), eqx.nn.LayerNorm(hidden)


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


def loss(settings: DDPGSettings, online: Any, target: Any, batch: Batch, noises: Any) -> jax.Array:
    """The critic's loss plus the actor's. Each has a gradient in its own network alone."""
    (actor, critic), (target_actor, target_critic) = online, target
    next_value = noisy_value(target_actor, target_critic, batch.next_states, noises[0])
    targets = batch.rewards + settings.discount * ~batch.terminals * next_value
    errors = q(critic, batch.states, batch.actions[None])[0] - targets
    decay = settings.critic_l2 / 2 * sum((layer.weight**2).sum() for layer in critic.layers[:2])
    return (
        (errors**2).mean() + decay - noisy_value(actor, jax.lax.stop_gradient(critic), batch.states, noises[1]).mean()
    )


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


def cycle(settings: DDPGSettings, like: Any, weights: Weights, scale: jax.Array, batches: Batch, noises: Any) -> Any:
    """An update for each batch. Returns the new weights, and whether they are finite."""
    rates = np.repeat(
        np.array([settings.actor_rate, settings.critic_rate], "float32"), [sum(sizes(net)) for net in like]
    )

    def update(weights: Weights, inputs: Any) -> tuple[Weights, None]:
        online, target = shaped(weights.online, like), shaped(weights.target, like)
        gradient = flat(jax.grad(partial(loss, settings))(online, target, *inputs))
        direction, optimiser = optax.scale_by_adam().update(gradient, weights.optimiser)
        new = weights.online - rates * direction
        return Weights(new, optax.incremental_update(new, weights.target, settings.tau), optimiser), None

    states, next_states = (
        normalised(x.reshape(*x.shape[:3], -1), scale) for x in (batches.states, batches.next_states)
    )
    weights, _ = jax.lax.scan(update, weights, (batches._replace(states=states, next_states=next_states), noises))
    return weights, jnp.isfinite(weights.online).all() & jnp.isfinite(weights.optimiser.nu).all()


@cache
def programs(settings: DDPGSettings, shape: tuple[int, ...], actions: int, draws: int) -> list[Callable[..., Any]]:
    """The functions that make, use and train the networks. A worker compiles them once for all its trials."""
    inputs, size = int(np.prod(shape)), (settings.cycle_updates, settings.batch_size)
    like, zeros = jax.eval_shape(partial(networks, settings, inputs, actions), 0), partial(np.zeros, dtype=np.float32)

    def start(seed: int) -> Weights:
        online = flat(networks(settings, inputs, actions, seed))
        return Weights(online, online.copy(), optax.scale_by_adam().init(online))

    def choose(online: jax.Array, scale: jax.Array, state: jax.Array) -> jax.Array:
        return mu(shaped(online, like)[0], normalised(state.reshape(1, 1, -1), scale))[0]

    weights, scale, states = jax.eval_shape(start, 0), zeros((2, inputs)), zeros((*size, 1, *shape))
    batches = Batch(states, zeros((*size, actions)), zeros(size), np.zeros(size, bool), states)
    noises = (zeros((size[0], draws, size[1], actions)) if draws else None,) * 2
    learn = compiled(partial(cycle, settings, like), weights, scale, batches, noises, donate=True)
    return [compiled(start, 0), compiled(choose, weights.online, scale, states[0, 0]), learn]


class DDPG:
    saved: tuple[str, ...] = ("rng", "weights", "moments", "scale", "seen")
    stack = 1

    def __init__(self, variant: str, settings: DDPGSettings, env: gym.Env[Any, Any], rng: np.random.Generator) -> None:
        self.settings, self.rng, self.stores_chosen = settings, rng, variant == "surrogate"
        self.draws = settings.draws if variant == "expected" and settings.sigma else 0
        self.frame = np.zeros(env.observation_space.shape or (), np.float32)
        self.action = np.zeros(gym.spaces.flatdim(env.action_space), np.float32)
        start, self.choose, self.cycle = programs(settings, self.frame.shape, self.action.size, self.draws)
        self.weights = start(int(rng.integers(2**31)))
        self.moments = np.zeros((3, self.frame.size))  # of the observations: their count, sum and sum of squares
        self.scale = jnp.array([np.zeros(self.frame.size), np.ones(self.frame.size)], "float32")
        self.seen: list[np.ndarray] = []

    def noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return self.settings.sigma * rng.standard_normal((*shape, self.action.size), np.float32)

    def test_action(self, state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(self.choose(self.weights.online, self.scale, state.astype(np.float32, copy=False)))

    def act(self, state: np.ndarray, rng: np.random.Generator, step: int) -> tuple[np.ndarray, np.ndarray]:
        self.seen.append(state.flatten())
        chosen = self.test_action(state, rng)
        played = np.minimum(np.maximum(chosen + self.noise(rng), -1), 1)
        return played, chosen if self.stores_chosen else played

    def rescale(self) -> None:
        seen, self.seen = np.array(self.seen, float), []
        self.moments += [(seen**power).sum(axis=0) for power in range(3)]
        mean, square = self.moments[1:] / self.moments[0]
        self.scale = jax.device_put(np.array([mean, np.sqrt(np.maximum(square - mean**2, MIN_VARIANCE))], np.float32))

    def learn(self, replay: Replay, steps: int) -> bool:
        if steps % self.settings.cycle_steps:
            return True
        self.rescale()
        updates, size = self.settings.cycle_updates, self.settings.batch_size
        batches = replay.sample(self.rng, updates, size)
        noises = tuple(self.noise(self.rng, updates, self.draws, size) if self.draws else None for _ in range(2))
        self.weights, finite = self.cycle(self.weights, self.scale, batches, noises)
        return bool(finite)
