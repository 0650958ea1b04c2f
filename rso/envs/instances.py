"""Making Gymnasium environments so that one seed gives one result, and a test meets the task of training."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs import registration
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

Env = gym.Env[Any, Any]
Make = Callable[..., Env]

#: `check_repeatable` plays so many steps on each of so many environments.
PROBE_STEPS, PROBES = 200, 4


def find_spec(name: str) -> registration.EnvSpec:
    """The spec for any id that `gym.make` takes: it may name a module to import, and may leave out the version."""
    module, _, name = name.rpartition(":")
    if module:
        import_module(module)
    namespace, stem, version = registration.parse_env_id(name)
    if version is None:
        version = registration.find_highest_version(namespace, stem)
    return gym.spec(registration.get_env_id(namespace, stem, version))


def _make(spec: registration.EnvSpec, /, **options: Any) -> Env:
    return gym.make(spec, **options)


def factory(spec: registration.EnvSpec) -> Make:
    """A maker that works in other processes too. It leaves out the spec's step limit, which the learners apply."""
    creator: Any = spec.entry_point
    if isinstance(creator, str):
        creator = registration.load_env_creator(creator)
    bare = replace(spec, entry_point=creator, max_episode_steps=None, disable_env_checker=True, order_enforce=False)
    return partial(_make, bare)


def layers(env: Env) -> list[Env]:
    """The wrappers from the outermost inwards, and then the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def step_limit(env: Env) -> int | None:
    """The limit on an episode's steps that the environment's own wrappers apply."""
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit)]
    return min(limits, default=None)


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed NumPy's and Python's global generators, from which some environments draw, and restore them afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


def duplicate(env: Env, twin: Callable[[], Env]) -> Env:
    """An environment in the state of `env`, on which a test can't disturb training.

    Simulators such as MuJoCo and Box2D can't be copied. There, copies of the wrappers go round that of `twin()`.
    """
    if not isinstance(env.unwrapped, EzPickle):  # EzPickle's copy is only a new call of the constructor
        try:
            return copy.deepcopy(env)
        except TypeError:
            pass
    try:
        return copy.deepcopy(env, {id(env.unwrapped): twin().unwrapped})
    except TypeError as error:
        raise TypeError(f"tests play on a copy of the environment, but a wrapper can't be copied: {error}") from None


def made(make: Make, **options: Any) -> Env:
    env = make(**options)
    if not isinstance(env, gym.Env):
        raise TypeError(f"the problem must make a Gymnasium environment, but it made {env!r}")
    return env


def _checked_reset(env: Env, seed: int | None) -> Any:
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise ValueError("the environment's reset must return (observation, info), as in Gymnasium")
    return result[0]


def _checked_step(env: Env, action: Any) -> tuple[Any, ...]:
    result: Any = env.step(action)
    if not isinstance(result, tuple) or len(result) != 5:
        raise ValueError(
            "the environment's step must return (observation, reward, terminated, truncated, info). "
            "If it has Gym's old `done`, return that as terminated, and False as truncated"
        )
    if np.ndim(result[1]) or result[1] is None:
        raise ValueError(
            f"the environment's reward must be one number, not {result[1]!r}: "
            "return float(reward), or a weighted sum if there are several"
        )
    if result[1] != result[1]:
        raise ValueError("the environment gave a reward that is NaN")
    return result[:4]


def _probe(env: Env) -> list[Any]:
    """What the environment shows in some steps of random play that are the same each time."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    seen = [copy.deepcopy(_checked_reset(env, 0))]
    for _ in range(PROBE_STEPS):
        observation, reward, terminated, truncated = _checked_step(env, actions.sample())
        seen.append(copy.deepcopy((observation, float(reward))))
        if terminated or truncated:
            seen.append(copy.deepcopy(_checked_reset(env, None)))
    return seen


def check_repeatable(make: Callable[[], Env]) -> None:
    """Refuse an environment that breaks Gymnasium's interface, or that gives several results under one seed."""
    envs: list[Env] = []
    plays = []
    for _ in range(PROBES):
        with global_generators(0):
            env = made(make)
            if any(env.unwrapped is other.unwrapped for other in envs):
                raise ValueError(
                    "the problem returns the same environment each time, so its trials would disturb each other: "
                    "make a new one inside the function"
                )
            envs.append(env)
            plays.append(_probe(env))
            env.close()
    if not all(_same(plays[0], play) for play in plays[1:]):
        raise ValueError(
            "two copies of the environment differ under the same seed and actions, so no trial could be repeated. "
            "Draw from self.np_random after super().reset(seed=seed), and seed whatever is drawn when it is made, "
            "such as a random map"
        )


def _same(first: list[Any], second: list[Any]) -> bool:
    """An observation that is NaN equals itself here. The learners refuse it in words of their own."""
    return data_equivalence(first, second, exact=True) or repr(first) == repr(second)
