"""A user's `reset` and `step` as a Gymnasium environment. It interprets them, and checks all that they return."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from rso.envs.simulator import Dimension


def is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def checked_state(source: str, state: Any, dimensions: tuple[Dimension, ...]) -> Any:
    """The state as `step` gets it: an int for each count in `states`, and a float for each (low, high) pair."""
    single = len(dimensions) == 1
    numbers = (state,) if single else state
    if not (isinstance(numbers, tuple) and len(numbers) == len(dimensions) and all(map(is_number, numbers))):
        wanted = "one number" if single else f"a tuple of {len(dimensions)} numbers"
        raise ValueError(f"{source} gave the state {state!r}, but by `states` a state is {wanted}")
    typed: list[float] = []
    for number, dimension in zip(numbers, dimensions, strict=True):
        if math.isnan(number):
            raise ValueError(f"{source} gave the state {state!r}, which holds NaN")
        if dimension.size and not (0 <= number < dimension.size and number == int(number)):
            raise ValueError(
                f"{source} gave the state {state!r}, but by `states` {number} should be a whole number from 0 to "
                f"{dimension.size - 1}. For a number that varies smoothly, declare a (low, high) pair"
            )
        typed.append(int(number) if dimension.size else float(number))
    return typed[0] if single else tuple(typed)


def checked_step(source: str, result: Any, dimensions: tuple[Dimension, ...]) -> tuple[Any, float, bool]:
    if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[2], bool | np.bool_)):
        raise ValueError(
            f"{source} returned {result!r}, but it must return (next_state, reward, terminated), "
            "where terminated is True or False"
        )
    state, reward, terminated = result
    if not (is_number(reward) and math.isfinite(reward)):
        raise ValueError(f"{source} gave the reward {reward!r}, but a reward is one finite number")
    return checked_state(source, state, dimensions), float(reward), bool(terminated)


class View(gym.Env[np.ndarray, int]):
    """An observation is the state's numbers in single precision. It sets no limit on an episode's steps."""

    def __init__(
        self, reset: Callable[..., Any], step: Callable[..., Any], actions: int, dimensions: tuple[Dimension, ...]
    ) -> None:
        self.own_reset, self.own_step, self.dimensions = reset, step, dimensions
        low, high = (np.array([dimension[end] for dimension in dimensions], np.float32) for end in (0, 1))
        self.observation_space = gym.spaces.Box(low, high)
        self.action_space = gym.spaces.Discrete(actions)  # type: ignore[assignment]
        self.state: Any = None

    def observation(self) -> np.ndarray:
        return np.array(self.state, np.float32, ndmin=1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = checked_state("reset", self.own_reset(self.np_random), self.dimensions)
        return self.observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise gym.error.ResetNeeded("call reset before step")
        if not self.action_space.contains(action):
            raise ValueError(f"the action must be in {self.action_space}, not {action!r}")
        result = self.own_step(self.state, int(action), self.np_random)
        source = f"step({self.state}, {action}, rng)"
        self.state, reward, terminated = checked_step(source, result, self.dimensions)
        return self.observation(), reward, terminated, False, {}
