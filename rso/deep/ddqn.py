"""DDQN, Expected α-DDQN and Surrogate α-DDQN (Shani et al. 2019, Algorithms 3 and 4), and DDQN with an operator."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.experimental import checkify

from rso.betas import BLOCK
from rso.deep import layers
from rso.deep.fast import compiled, flat, shaped
from rso.deep.replay import Batch, Replay
from rso.deep.settings import DDQNSettings
from rso.deep.testing import Player
from rso.deep.tracing import traceable
from rso.jit.code import is_ours
from rso.jit.mistakes import explained
from rso.methods import Method
from rso.operators import Target, transition


def convolve(images: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    size, _, channels, filters = weight.shape
    if stride > 1 or channels > 16:
        layout = "NHWC", "HWIO", "NHWC"
        return jax.lax.conv_general_dilated(images, weight, (stride, stride), "VALID", dimension_numbers=layout)
    # XLA's convolution is slow on a few channels: as a matrix product, MinAtar's update takes a fifth less time.
    patches = images
    for axis in (2, 1):
        shifts = [jax.lax.slice_in_dim(patches, i, patches.shape[axis] - size + 1 + i, axis=axis) for i in range(size)]
        patches = jnp.concatenate(shifts, axis=-1)
    return (patches.reshape(-1, patches.shape[-1]) @ weight.reshape(-1, filters)).reshape(*patches.shape[:3], filters)


class Network(eqx.Module):
    """Convolutions, then dense layers, with ReLU between them."""

    convolutions: list[Any]
    dense: list[Any]
    #: Whether observations are bytes from 0 to 255, which are scaled to [0, 1].
    pixels: bool = eqx.field(static=True)

    def __init__(
        self, settings: DDQNSettings, shape: tuple[int, ...], actions: int, pixels: bool, key: jax.Array
    ) -> None:
        self.pixels = pixels
        keys = iter(jax.random.split(key, len(settings.convolutions) + len(settings.hidden) + 1))
        convolutions, dense, sides, inputs = [], [], np.array(shape[1:3]), int(np.prod(shape))
        for filters, size, stride in settings.convolutions:
            if len(sides) < 2 or min(sides) < size:
                raise ValueError(f"the convolutions {settings.convolutions} don't fit observations of {shape[1:]}")
            convolutions.append(layers.convolution(inputs // int(sides.prod()), filters, size, stride, next(keys)))
            sides = (sides - size) // stride + 1
            inputs = filters * int(sides.prod())
        for width, outputs in zip((inputs, *settings.hidden), (*settings.hidden, actions), strict=True):
            dense.append(layers.dense(width, outputs, next(keys)))
        # Weights are kept with their outputs last, or XLA would transpose them at every step.
        self.convolutions, self.dense = jax.tree.map(jnp.transpose, (convolutions, dense))

    def __call__(self, states: jax.Array) -> jax.Array:
        """Q, by sample and action, of states by sample and stacked frame."""
        x = states / 255 if self.pixels else states.astype("float32")
        if self.convolutions:
            x = jnp.moveaxis(x, 1, -1).reshape(len(x), *x.shape[2:4], -1)
        for convolution in self.convolutions:
            x = jax.nn.relu(convolve(x, convolution.weight, convolution.stride[0]) + convolution.bias)
        x = x.reshape(len(x), -1)
        for layer in self.dense[:-1]:
            x = jax.nn.relu(x @ layer.weight + layer.bias)
        return x @ self.dense[-1].weight + self.dense[-1].bias


class Rule(NamedTuple):
    """What tells one variant's update from another's."""

    target: Target
    alpha: float  #: the weight of random play in V(s′): 0 in all but Expected


def targets(rule: Rule, discount: float, online: Any, target: Any, batch: Batch, beta: Any, update: Any) -> Any:
    """Any wrong index of the operator's, and its target for each transition.

    The online network picks a*; all values are the target network's.
    """
    # JAX would take the last action for an index that is past it.
    checks = frozenset() if is_ours(getattr(rule.target, "__module__", None)) else checkify.index_checks

    def one(sample: Batch, row: jax.Array, next_row: jax.Array, best: jax.Array) -> Any:
        action, same = sample.actions, (sample.states == sample.next_states).all()
        next_value = (1 - rule.alpha) * next_row[best] + rule.alpha * next_row.mean() if rule.alpha else next_row[best]
        t = transition(
            row=row,
            next_row=next_row,
            action=action,
            reward=sample.rewards,
            discount=discount * ~sample.terminals,
            value=row.max(),
            next_value=next_value,
            beta=beta,
            same_state=same,
            update=update,
            visits=None,
            parameters=(),
        )
        return checkify.checkify(rule.target, checks)(t)

    # The compiler drops the pass over `batch.states` if the operator doesn't read it.
    best = online(batch.next_states).argmax(axis=1)
    return jax.vmap(one)(batch, target(batch.states), target(batch.next_states), best)


def check_target(method: Method, actions: int) -> None:
    """Try the operator on arrays, so that a slip shows before any training, with a short message."""
    name, target = method.name, method.operator.target
    batch = Batch(np.ones((1, actions)), np.zeros(1, int), np.ones(1), np.zeros(1, bool), np.ones((1, actions)))
    try:
        rule = Rule(traceable(target, method.numbers), 0.0)
        _, result = jax.eval_shape(partial(targets, rule, 0.9, abs, abs), batch, 0.5, 0)
    except Exception as error:
        advice = "Write np.where in place of `if`, and keep to NumPy and `math`. t.visits is None for a network."
        raise explained(f"JAX can't trace the operator {name!r}", error, target, advice) from None
    if getattr(result, "shape", None) != (1,):
        raise TypeError(f"the operator {name!r} must return one number, the target")


def loss(online: Any, batch: Batch, goals: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Huber's loss, and `DDQN.measures`."""
    rows = online(batch.states)
    values = jnp.take_along_axis(rows, batch.actions[:, None], axis=1)[:, 0]
    mean_loss = optax.huber_loss(values, goals).mean()
    is_best = jnp.arange(rows.shape[1]) == rows.argmax(axis=1, keepdims=True)
    gaps = rows.max(axis=1) - jnp.where(is_best, rows.min(), rows).max(axis=1)
    return mean_loss, jnp.stack([mean_loss, values.mean(), gaps.mean()])


def optimiser(settings: DDQNSettings) -> optax.GradientTransformation:
    if settings.optimiser == "rmsprop":  # with the constants of Young and Tian (2019)
        descent = optax.rmsprop(settings.learning_rate, decay=0.95, eps=0.01, centered=True, eps_in_sqrt=False)
    else:
        descent = optax.adam(settings.learning_rate)
    limit = settings.max_gradient_norm
    if not limit:
        return descent
    # The paper's code clips the gradient of each weight matrix and each bias on its own.
    clip = optax.stateless_with_tree_map(
        lambda part, _: part * limit / jnp.maximum(jnp.linalg.norm(part.ravel()), limit)
    )
    return optax.chain(clip, descent)


class Weights(NamedTuple):
    online: tuple[jax.Array, ...]  #: the network's arrays alone, which are much quicker to pass than a module
    optimiser: Any


def descend(
    settings: DDQNSettings,
    rule: Rule,
    network: Any,
    weights: Weights,
    target: Any,
    batch: Batch,
    beta: Any,
    update: Any,
) -> tuple[Weights, jax.Array, checkify.Error]:
    """One update. Returns the new weights, `DDQN.measures` before it, and any wrong index."""
    if settings.clip_rewards:
        batch = batch._replace(rewards=jnp.clip(batch.rewards, -1, 1))
    error, goals = targets(rule, settings.discount, network(weights.online), network(target), batch, beta, update)
    gradient, measures = jax.grad(lambda online: loss(network(online), batch, goals), has_aux=True)(weights.online)
    changes, state = optimiser(settings).update(gradient, weights.optimiser)
    return Weights(optax.apply_updates(weights.online, changes), state), measures, error


@cache
def programs(
    settings: DDQNSettings, rule: Rule, shape: tuple[int, ...], kind: np.dtype[Any], actions: int, pixels: bool
) -> list[Callable[..., Any]]:
    """The functions that make, use and train the network. A worker compiles them once for all its trials."""
    make = partial(Network, settings, shape, actions, pixels)
    network = partial(jax.tree.unflatten, jax.tree.structure(jax.eval_shape(make, jax.random.key(0))))

    def start(seed: int) -> Weights:
        online = tuple(jax.tree.leaves(make(jax.random.key(seed))))
        return Weights(online, optimiser(settings).init(online))

    def choose(online: Any, state: jax.Array) -> jax.Array:
        return network(online)(state[None]).argmax()

    weights, size = jax.eval_shape(start, 0), settings.batch_size
    states = np.zeros((size, *shape), kind)
    batch = Batch(states, np.zeros(size, np.int32), np.zeros(size, np.float32), np.zeros(size, bool), states)
    learn = compiled(partial(descend, settings, rule, network), weights, weights.online, batch, 0.0, 0, donate=True)
    return [compiled(start, 0), compiled(choose, weights.online, states[0]), learn]


def check_network(settings: DDQNSettings, env: Any, stack: int) -> None:
    jax.eval_shape(partial(Network, settings, (stack, *env.observation_space.shape), 1, False), jax.random.key(0))


class DDQN:
    saved: tuple[str, ...] = ("rng", "beta_rng", "betas", "updates", "weights", "target")
    #: Huber's loss, the mean Q of the sampled transitions, and the mean gap between their states' two best actions.
    measures: tuple[str, ...] = ("loss", "q", "gap")

    def __init__(self, method: Method, settings: DDQNSettings, stack: int, env: Any, rng: np.random.Generator) -> None:
        variant, operator = method.agent, method.operator
        self.operator, self.settings, self.stores_chosen = operator, settings, variant == "surrogate"
        self.rng, self.beta_rng, self.betas, self.updates = rng, rng.spawn(1)[0], np.empty(0), 0
        space, self.actions = env.observation_space, int(env.action_space.n)
        self.frame = np.zeros(space.shape, space.dtype if space.dtype in (np.uint8, bool) else np.float32)
        self.action = np.zeros((), np.int32)
        alpha = settings.epsilon if settings.alpha is None else settings.alpha
        rule = Rule(traceable(operator.target, method.numbers), alpha if variant == "expected" else 0.0)
        pixels = bool(space.dtype == np.uint8 and space.high.max() == 255)
        shapes = (stack, *space.shape), self.frame.dtype, self.actions, pixels
        # A user's operator may read a global that has changed since it was last compiled.
        build = programs if is_ours(getattr(operator.target, "__module__", None)) else programs.__wrapped__
        start, self.choose, self.descend = build(settings, rule, *shapes)
        self.weights = start(int(rng.integers(2**31)))
        self.copy_target()

    def copy_target(self) -> None:
        self.target = jax.device_put(self.weights.online, may_alias=False)

    def greedy(self, online: Any, state: np.ndarray) -> int:
        return int(self.choose(online, state.astype(self.frame.dtype, copy=False)))

    def policy(self) -> np.ndarray:
        return np.array(flat(self.weights.online))

    def player(self, policy: np.ndarray) -> Player:
        if len(policy) != sum(array.size for array in self.weights.online):
            raise ValueError("the stored policy doesn't fit this environment's observations and actions")
        online, epsilon = shaped(policy, self.weights.online), self.settings.test_epsilon
        return lambda state, rng: (
            int(rng.integers(self.actions)) if rng.random() < epsilon else self.greedy(online, state)
        )

    def epsilon(self, step: int) -> float:
        last, steps = self.settings.epsilon, self.settings.epsilon_steps
        return last if step >= steps else 1 + (last - 1) * step / steps

    def act(self, state: np.ndarray, rng: np.random.Generator, step: int) -> tuple[int, int]:
        explores, online = rng.random() < self.epsilon(step), self.weights.online
        played = int(rng.integers(self.actions)) if explores else self.greedy(online, state)
        return played, self.greedy(online, state) if explores and self.stores_chosen else played

    def learn(self, replay: Replay, steps: int) -> np.ndarray | None:
        settings, measures = self.settings, None
        if steps >= settings.learning_starts and steps % settings.update_period == 0:
            if self.updates % BLOCK == 0:
                self.betas = self.operator.betas.block(self.updates, self.beta_rng)
            batch, beta = replay.sample(self.rng, settings.batch_size), float(self.betas[self.updates % BLOCK])
            self.weights, measures, error = self.descend(self.weights, self.target, batch, beta, self.updates)
            if message := error.get():
                raise IndexError(f"the operator {self.operator.name!r} reads past the last action: {message}")
            self.updates += 1
        if steps % settings.target_period == 0:
            self.copy_target()
        return None if measures is None else np.asarray(measures)
