"""A one-step environment, and a short run of anything."""

import gymnasium as gym

import rso

ALONE = {"trials": 1, "n_jobs": 1, "cache": None}


class Pay(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.pay, True, False, {}


def score(problem, **changes):
    settings = ALONE | {"trials": 2, "episodes": 3, "test_episodes": 2, "max_steps": 5} | changes
    return rso.run(problem, "bellman", **settings).scores.test.mean()
