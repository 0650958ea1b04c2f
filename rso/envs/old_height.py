"""Gymnasium's LunarLander with another height scale, as our simulator's option of that name gives."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

CURRENT_SCALE = 20 / 3


class HeightScale(gym.Wrapper[np.ndarray, int, np.ndarray, int]):
    def __init__(
        self, make: Callable[..., gym.Env[Any, Any]], height_scale: float = CURRENT_SCALE, **options: Any
    ) -> None:
        super().__init__(make(**options))
        self.factor, self.bonus = CURRENT_SCALE / height_scale, 0.0

    def rescaled(self, observation: np.ndarray) -> np.ndarray:
        """Also notes by how much the shaping, which is −100 times the distance to the pad, differs here."""
        x, y = observation[:2].tolist()
        self.bonus = 100 * (math.hypot(x, y) - math.hypot(x, self.factor * y))
        observation[1] *= self.factor
        return observation

    def reset(self, **keywords: Any) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(**keywords)
        return self.rescaled(observation), info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        before, observation = self.bonus, self.rescaled(observation)
        return observation, float(reward) + (0 if terminated else self.bonus - before), terminated, truncated, info
