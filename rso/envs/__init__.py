"""Compiled simulators. Each is imported when it is first used."""

import importlib
from typing import TYPE_CHECKING

import gymnasium

if TYPE_CHECKING:
    from rso.envs.simulator import Simulator


def load(name: str) -> "Simulator":
    return importlib.import_module(f"rso.envs.{name}").SIMULATOR


for _id, _name, _limit in (
    ("MountainCar-v0", "mountain_car", 200),
    ("CartPole-v0", "cart_pole", 200),
    ("Acrobot-v0", "acrobot", 500),
    ("LunarLander-v0", "lunar_lander", 1_000),
):
    gymnasium.register(f"rso/{_id}", "rso.envs.to_gymnasium:Env", max_episode_steps=_limit, kwargs={"name": _name})
