"""Robust stochastic operators and exploration-conscious reinforcement learning."""

from importlib import import_module
from typing import Any

import_module("rso.envs")  # it registers our simulators with Gymnasium

#: The public names, by module. Their libraries take two seconds to load, which make and the report needn't wait for.
_HOMES = {
    "mdp": ["MDP"],
    "methods": ["PAPER_METHODS", "combine"],
    "operators": ["RSO", "AdvantageLearning", "Operator", "PersistentAdvantageLearning", "Transition", "operator"],
    "results": ["Runs", "load"],
    "runner": ["run"],
    "sweeps": ["sweep"],
    "exact": [],
}
__all__ = ["exact"] + [name for names in _HOMES.values() for name in names]


def __getattr__(wanted: str) -> Any:
    if wanted not in __all__:
        raise AttributeError(f"module 'rso' has no attribute {wanted!r}")
    for home, names in _HOMES.items():
        module = import_module(f"rso.{home}")
        globals().update({name: getattr(module, name) for name in names})
    return globals()[wanted]


def __dir__() -> list[str]:
    return __all__
