"""Gymnasium's LunarLander-v3, compiled. `task` holds the rules; the other modules are the physics."""

from .task import ENDINGS, ending, new_world, outlines, pilot, reset, step

__all__ = ["ENDINGS", "ending", "new_world", "outlines", "pilot", "reset", "step"]
