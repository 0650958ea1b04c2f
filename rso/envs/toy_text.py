"""Gymnasium's FrozenLake, CliffWalking and Taxi as compiled simulators, made of their transition tables."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gymnasium.envs.registration import EnvSpec

from rso.envs import finite, instances
from rso.envs.simulator import Simulator, terminal
from rso.jit.code import replaced_methods
from rso.mdp import MDP

#: We have read these classes' `reset` and `step`. Any other, a subclass included, may do more than its table says.
CLASSES = (
    "gymnasium.envs.toy_text.frozen_lake:FrozenLakeEnv",
    "gymnasium.envs.toy_text.cliffwalking:CliffWalkingEnv",
    "gymnasium.envs.toy_text.taxi:TaxiEnv",
)


def same_model(model: finite.Model, /, **options: Any) -> finite.Model:
    """The options have already shaped the table."""
    return model


def compiled(spec: EnvSpec, options: Mapping[str, Any], theirs: Simulator) -> Simulator | None:
    """A stand-in for `theirs`, the environment of this spec, if the table is the whole of what it does."""
    if not instances.is_original(spec, *CLASSES) or replaced_methods(inspect.getmodule(instances.creator(spec))):
        return None
    if {**spec.kwargs, **options}.get("render_mode") == "human":  # someone is watching its steps
        return None
    try:
        ours = finite.simulator(MDP.from_gymnasium(spec.id, **options))
    except ValueError:  # the table is no MDP, or steps stray from it, as with Taxi's fickle passenger
        return None
    create = partial(same_model, ours.create())
    return replace(ours, create=create, ending=terminal, endings=theirs.endings, limit=theirs.limit)
