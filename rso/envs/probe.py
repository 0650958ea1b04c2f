"""A short trial of an environment before any work: does it keep to Gymnasium's interface, and repeat itself?"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from gymnasium.envs import registration
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence

from rso.envs.instances import Env, Make, creator, global_generators, made, seeded_reset

#: So many steps are played on each of so many environments.
STEPS, COPIES = 200, 4


@dataclass(frozen=True)
class WithSpecs:
    """A maker together with what it takes from Gymnasium's registry, which another process lacks or has otherwise."""

    make: Make
    registered: tuple[EnvSpec, ...]
    #: Of the environment that it made, with the arguments that `gym.make` was given.
    spec: EnvSpec | None

    def __call__(self, **options: Any) -> Env:
        for spec in self.registered:
            with suppress(ImportError):  # now, or `gym.make("module:id")` would, and it would register its own
                import_module(spec.entry_point.__module__)
        with patch.dict(gym.registry, {spec.id: spec for spec in self.registered}):
            return self.make(**options)


class Probe(NamedTuple):
    make: WithSpecs
    observations: list[Any]


@contextmanager
def _lookups() -> Iterator[dict[str, EnvSpec]]:
    """Collects the specs that `gym.make` looks up."""
    specs, find = {}, registration._find_spec

    def noting(name: str) -> EnvSpec:
        spec = find(name)
        specs[spec.id] = spec
        return spec

    with patch.object(registration, "_find_spec", noting):
        yield specs


def _observation(reset_result: Any) -> Any:
    if not (isinstance(reset_result, tuple) and len(reset_result) == 2 and isinstance(reset_result[1], dict)):
        raise ValueError("the environment's reset must return (observation, info), as in `return state, {}`")
    return copy.deepcopy(reset_result[0])


def _step(env: Env, action: Any) -> tuple[Any, float, bool]:
    result: Any = env.step(action)
    if not isinstance(result, tuple) or len(result) != 5:
        raise ValueError(
            "the environment's step must return (observation, reward, terminated, truncated, info). "
            "If it has Gym's old `done`, write `return observation, reward, done, False, info`"
        )
    observation, reward, terminated, truncated, _ = result
    if np.ndim(reward) or reward is None:
        raise ValueError(
            f"the environment's reward must be one number, not {reward!r}: "
            "return reward.item(), or a weighted sum if there are several"
        )
    if reward != reward:
        raise ValueError("the environment gave a reward that is NaN")
    return copy.deepcopy(observation), float(reward), terminated or truncated


def _play(env: Env) -> tuple[list[Any], list[float]]:
    """The observations and rewards of some random play that is the same each time."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    observations, rewards = [_observation(seeded_reset(env, 0))], []
    for _ in range(STEPS):
        action = actions.sample()
        observation, reward, over = _step(env, int(action) if isinstance(actions, gym.spaces.Discrete) else action)
        observations.append(observation)
        rewards.append(reward)
        if over:
            observations.append(_observation(env.reset()))
    return observations, rewards


def _same(first: Any, second: Any) -> bool:
    """An observation that is NaN equals itself here. The learners refuse it in words of their own."""
    return data_equivalence(first, second, exact=True) or repr(first) == repr(second)


def probe(make: Make, options: dict[str, Any]) -> Probe:
    """Refuse an environment that breaks Gymnasium's interface, or that gives several results under one seed."""
    envs: list[Env] = []
    plays = []
    with _lookups() as specs:
        for _ in range(COPIES):
            with global_generators(0), made(make, **options) as env:
                if any(env.unwrapped is other.unwrapped for other in envs):
                    raise ValueError(
                        "the problem returns the same environment each time, so its trials would disturb each other: "
                        "make a new one inside the function"
                    )
                envs.append(env)
                plays.append(_play(env))
    if not all(_same(plays[0], play) for play in plays[1:]):
        raise ValueError(
            "two copies of the environment differ under the same seed and actions, so no trial could be repeated. "
            "Draw from self.np_random after super().reset(seed=seed), and seed whatever is drawn when it is made, "
            "such as a random map"
        )
    registered = tuple(replace(spec, entry_point=creator(spec)) for spec in specs.values())
    own = envs[0].unwrapped.spec
    return Probe(WithSpecs(make, registered, own and replace(own, entry_point=creator(own))), plays[0][0])
