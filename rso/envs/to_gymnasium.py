"""Our simulators behind Gymnasium's interface. One seed gives the same episode as the original."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control.utils import maybe_parse_reset_bounds

from rso.envs import load


class StartRange:
    """A generator under the options `low` and `high` of Gymnasium's classic control, which set the range of a start."""

    def __init__(self, rng: np.random.Generator, options: dict[str, Any]) -> None:
        self.rng, self.options = rng, options

    def uniform(self, low: float, high: float) -> float:
        return self.rng.uniform(*maybe_parse_reset_bounds(self.options, low, high))


class Env(gym.Env[np.ndarray, int]):
    def __init__(self, name: str, **options: Any) -> None:
        self.name, self.simulator = name, load(name)
        self.model = self.simulator.create(**options)
        low, high = (np.array([dimension[end] for dimension in self.simulator.dimensions], "float32") for end in (0, 1))
        self.observation_space = gym.spaces.Box(low, high)
        self.action_space = gym.spaces.Discrete(self.simulator.actions)  # type: ignore[assignment]

    def observation(self) -> np.ndarray:
        assert self.simulator.observe
        return np.array(self.simulator.observe(self.state), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        rng = StartRange(self.np_random, options) if options and self.name != "lunar_lander" else self.np_random
        self.state = self.simulator.reset(self.model, rng)
        return self.observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ValueError(f"the action must be in {self.action_space}, not {action!r}")
        self.state, reward, terminated, _ = self.simulator.step(self.model, self.state, int(action), self.np_random)
        return self.observation(), reward, bool(terminated), False, {}
