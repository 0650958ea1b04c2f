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

from rso.jit.code import replaced_methods

Env = gym.Env[Any, Any]
Make = Callable[..., Env]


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


def creator(spec: registration.EnvSpec) -> Any:
    """The spec's class or function itself, so that it can travel to a worker as it is now."""
    entry = spec.entry_point
    return registration.load_env_creator(entry) if isinstance(entry, str) else entry


def factory(spec: registration.EnvSpec) -> Make:
    """A maker that works in other processes too. It leaves out the spec's step limit, which the learners apply."""
    bare = replace(
        spec, entry_point=creator(spec), max_episode_steps=None, disable_env_checker=True, order_enforce=False
    )
    return partial(_make, bare)


def is_original(spec: registration.EnvSpec, *packages: str) -> bool:
    """Whether it names a class of one of these packages, with no wrapper around it and no method replaced."""
    if spec.additional_wrappers or not str(spec.entry_point).startswith(packages):
        return False
    return not replaced_methods(creator(spec))


def layers(env: Env) -> list[Env]:
    """The wrappers from the outermost inwards, and then the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def step_limit(env: Env) -> int | None:
    """The limit on an episode's steps that the environment's own wrappers apply."""
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit)]
    return min(limits, default=None)


def declared_limit(env: Env) -> int:
    """The step at which an environment such as MiniGrid's says that it truncates by itself, or 0."""
    limits = [getattr(env.unwrapped, name, 0) for name in ("max_steps", "max_episode_steps")]
    return max((int(limit) for limit in limits if isinstance(limit, int | np.integer)), default=0)


def use_generator(env: Env, rng: np.random.Generator) -> None:
    """An environment that keeps another kind of generator in `np_random` keeps it, and has only its seed."""
    base = env.unwrapped
    if type(base).np_random is gym.Env.np_random and isinstance(base.np_random, np.random.Generator):
        base.np_random = rng


def seeded_reset(env: Env, seed: int) -> Any:
    """It seeds `np_random` as `super().reset(seed=seed)` does, which many an environment forgets to call."""
    use_generator(env, np.random.default_rng(seed))
    return env.reset(seed=seed)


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
