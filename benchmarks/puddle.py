"""The manual's Puddle World twice: as an `rso.Simulator` takes it, and as a Gymnasium class."""

import re
from pathlib import Path

import gymnasium as gym
import numpy as np

MANUAL = (Path(__file__).parents[1] / "docs/environments.md").read_text("utf-8")
CELL = {"__name__": "__main__"}
exec(re.search(r"```python\n(.*?)^rso\.run", MANUAL, re.S | re.M)[1], CELL)
simulator, reset, step = CELL["puddle"], CELL["reset"], CELL["step"]


class PuddleWorld(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (2,)), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = reset(self.np_random)
        return np.array(self.state, np.float32), {}

    def step(self, action):
        self.state, reward, terminated = step(self.state, action, self.np_random)
        return np.array(self.state, np.float32), reward, terminated, False, {}
