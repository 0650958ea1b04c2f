"""Any Gymnasium environment with discrete actions, as a simulator for the tabular learner."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rso.envs import instances
from rso.envs.simulator import Dimension, Simulator, unchanged


def dimensions(space: gym.Space[Any]) -> tuple[Dimension, ...]:
    match space:
        case spaces.Box():
            bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
            return tuple(Dimension(low, high) for low, high in bounds)
        case spaces.Discrete():
            return dimensions(spaces.MultiDiscrete([int(space.n)], start=[int(space.start)]))
        case spaces.MultiBinary():
            return dimensions(spaces.MultiDiscrete(np.full(space.shape, 2)))
        case spaces.MultiDiscrete():
            sizes = zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True)
            return tuple(Dimension(start, start + size - 1, size) for start, size in sizes)
        case spaces.Tuple():
            return sum(map(dimensions, space), ())
        case spaces.Dict():
            return sum((dimensions(space[key]) for key in sorted(space)), ())
    raise ValueError(f"a table can't be indexed by observations from {space}")


def flatten(observation: Any) -> tuple[float, ...]:
    if isinstance(observation, np.ndarray):
        return tuple(observation.ravel().tolist())
    if isinstance(observation, dict):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return sum(map(flatten, observation), ())
    return (observation,)


def is_numbered(space: gym.Space[Any]) -> bool:
    return isinstance(space, spaces.Discrete) and space.start == 0


class Session:
    """One trial's environment, drawing start states from one stream and its noise from another."""

    def __init__(self, make: Callable[..., gym.Env[Any, Any]], /, **options: Any) -> None:
        self.env = make(**options)
        self.first_action = int(getattr(self.env.action_space, "start", 0))
        self.as_state = int if is_numbered(self.env.observation_space) else flatten
        self.rng: np.random.Generator | None = None

    def draw_from(self, rng: np.random.Generator) -> None:
        self.env.unwrapped.np_random = self.rng = rng

    def reset(self, rng: np.random.Generator) -> Any:
        if self.rng is None:  # for environments that seed a generator of their own
            self.env.reset(seed=int(rng.spawn(1)[0].integers(2**31)))
        self.draw_from(rng)
        return self.as_state(self.env.reset()[0])

    def step(self, state: Any, action: int, rng: np.random.Generator) -> tuple[Any, float, bool, bool]:
        if rng is not self.rng:
            self.draw_from(rng)
        observation, reward, terminated, truncated, _ = self.env.step(action + self.first_action)
        if reward != reward:
            raise ValueError("the environment gave a reward that is NaN")
        return self.as_state(observation), float(reward), terminated, truncated

    def close(self) -> None:
        self.env.close()


def simulator(make: Callable[..., gym.Env[Any, Any]], **options: Any) -> Simulator:
    env = instances.made(make, **options)
    env.close()
    if not isinstance(env.action_space, spaces.Discrete):
        raise ValueError(f"the tabular learner needs discrete actions, but the action space is {env.action_space}")
    # A factory hides the code that it runs behind the registry, so the classes that it made go into the digest.
    space = env.observation_space
    return Simulator(
        int(env.action_space.n),
        dimensions(space),
        Session.reset,
        Session.step,
        observe=None if is_numbered(space) else unchanged,
        create=partial(Session, make),
        close=Session.close,
        compiled=False,
        limit=env.spec.max_episode_steps if env.spec else None,
        source=([type(layer) for layer in instances.layers(env)], env.spec),
    )
