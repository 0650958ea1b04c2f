"""The ways in which the two scripts that Lu et al. (2019) ran could have been adapted to Acrobot and LunarLander.

Each candidate is a different training. It names every setting that varies, so it doesn't depend on the preset.
"""

from typing import Any

from rso.tabular.presets import PERTURBED_LEARNER, SOFTMAX_LEARNER

Settings = dict[str, Any]

_LEARNER = ("learning_rate", "discount", "exploration", "epsilon", "first_update", "test_policy", "max_steps")
_REAL_REWARDS: Settings = {"last_reward": None, "terminal_reward": None}
MOUNTAIN_CAR_SCRIPT = {name: getattr(SOFTMAX_LEARNER, name) for name in _LEARNER} | _REAL_REWARDS
NO_PENALTY = {name: getattr(PERTURBED_LEARNER, name) for name in _LEARNER} | _REAL_REWARDS
CART_POLE_SCRIPT = NO_PENALTY | {"terminal_reward": -200}


def ranges(*limits: float | None) -> Settings:
    """Bins between minus and plus each limit. None keeps the range that the environment declares."""
    return {"ranges": [None if limit is None else (-limit, limit) for limit in limits]}


def _acrobot() -> dict[str, Settings]:
    grid: Settings = {"bins": (8, 8, 10, 10, 10, 10), "ranges": None}
    narrow_speeds = grid | ranges(None, None, None, None, 3.5, 3.5)
    return {
        "CartPole script": CART_POLE_SCRIPT | grid,
        "CartPole script, no penalty": NO_PENALTY | grid,
        "CartPole script, no penalty, 8 bins for the speeds": NO_PENALTY | grid | {"bins": (10, 10, 10, 10, 8, 8)},
        "CartPole script, no penalty, speeds over ±3.5": NO_PENALTY | narrow_speeds,
        "CartPole script, no penalty, ranges in order": NO_PENALTY | grid | ranges(2.4, 2, 1, 3.5, 3.5, 3.5),
        "MountainCar script": MOUNTAIN_CAR_SCRIPT | grid | {"max_steps": 500},
        "MountainCar script, cut at 200": MOUNTAIN_CAR_SCRIPT | grid,
        "MountainCar script, cut at 200, speeds over ±3.5": MOUNTAIN_CAR_SCRIPT | narrow_speeds,
    }


def _lunar_lander() -> dict[str, Settings]:
    # The observation is x, y, their speeds, the angle, its speed and two leg flags.
    grids = {
        "ranges by name": ranges(2.4, 2.4, 1, 1, 2, 3.5, None, None),
        "ranges by use": ranges(2.4, 2.4, 2, 2, 1, 3.5, None, None),
        "ranges in order": ranges(2.4, 2, 1, 3.5, 3.5, 3.5, None, None),
        "ranges of ±1": ranges(1, 1, 1, 1, 1, 1, None, None),
    }
    old: Settings = {"options": {"height_scale": 10}}
    heights: dict[str, Settings] = {"old height": old, "new height": {"options": {}}}
    candidates = {
        f"CartPole script, {grid}, {height}": CART_POLE_SCRIPT | grids[grid] | heights[height]
        for grid in grids
        for height in heights
    }
    return candidates | {
        "CartPole script, no penalty, ranges by name, old height": NO_PENALTY | grids["ranges by name"] | old,
        "MountainCar script, ranges of ±1, old height": MOUNTAIN_CAR_SCRIPT | grids["ranges of ±1"] | old,
    }


CANDIDATES = {"acrobot": _acrobot(), "lunar_lander": _lunar_lander()}
