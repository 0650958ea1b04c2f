"""Gymnasium's LunarLander-v3, compiled. `task` holds the rules; the other modules are the physics."""

from rso.envs.lunar_lander.task import ENDINGS, SIMULATOR, ending, new_world, pilot, reset, step

__all__ = ["ENDINGS", "SIMULATOR", "ending", "new_world", "pilot", "reset", "step"]
