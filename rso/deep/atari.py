"""Atari games as the paper's code prepares them."""

from typing import Any

import gymnasium as gym
from gymnasium.wrappers import AtariPreprocessing

from rso.envs.instances import Env, Make

STACK = 4
#: The key in a step's `info` that says that the return ends here, though the game goes on.
LOST_LIFE = "rso_lost_life"
#: In games that have FIRE, it is action 1. The paper's code follows it with action 2.
START = (1, 2)


class Lives(gym.Wrapper[Any, int, Any, int]):
    """Notes each lost life, and starts each life with FIRE, without which some games would wait for ever."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.fires = env.get_wrapper_attr("get_action_meanings")()[1] == "FIRE"
        self.lives = 0

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        frame, info = self.env.reset(**keywords)
        for action in START if self.fires else ():
            frame, _, _, _, info = self.env.step(action)
        self.lives = info["lives"]
        return frame, info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        frame, reward, terminated, truncated, info = self.env.step(action)
        lost, total = info["lives"] < self.lives, float(reward)
        for press in (0, *START) if lost and self.fires else ():
            if not (terminated or truncated):
                frame, reward, terminated, truncated, info = self.env.step(press)
                total += float(reward)
        self.lives = info["lives"]
        return frame, total, terminated, truncated, info | {LOST_LIFE: lost}


def make(game: Make, /, **options: Any) -> Env:
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # no banner
    return Lives(AtariPreprocessing(game(frameskip=1, obs_type="grayscale", **options)))  # the wrapper skips frames
