"""From `rso.run`'s first argument and its settings to a simulator, a grid and a complete protocol."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import gymnasium as gym

from rso import envs
from rso.envs import finite, from_gymnasium
from rso.envs.old_height import HeightScale
from rso.envs.simulator import Simulator
from rso.mdp import MDP
from rso.parameters import several, spelling, unknown
from rso.tabular.grid import Grid
from rso.tabular.presets import PAPER_TRIALS, PRESETS, Preset
from rso.tabular.settings import SCORES, Protocol

#: For environments that declare no limit, where a poor policy would never end its episode.
DEFAULT_MAX_STEPS = 1_000
#: The compiled loop unrolls a row of the table, so a longer one would take minutes to compile.
MAX_COMPILED_ACTIONS = 100
#: Gymnasium environments that our simulators match step by step, and so can stand in for.
TWINS = {
    "MountainCar-v0": "mountain_car",
    "CartPole-v0": "cart_pole",
    "CartPole-v1": "cart_pole",
    "Acrobot-v1": "acrobot",
}


@dataclass(frozen=True)
class Problem:
    name: str
    simulator: Simulator
    protocol: Protocol
    grid: Grid
    #: What results need to describe themselves, in JSON's types.
    about: dict[str, Any]


def original(name: str, options: Mapping[str, Any]) -> Callable[..., gym.Env[Any, Any]]:
    """What makes Gymnasium's own environment for a preset or an id."""
    name = gym.registry[name].kwargs["name"] if name.startswith("rso/") else name
    if name not in PRESETS and name not in gym.registry:
        raise ValueError(f"{name} is no preset or Gymnasium id: pass a function that makes its environment")
    make, _ = from_gymnasium.factory(PRESETS[name].original if name in PRESETS else name)
    return partial(HeightScale, make) if name == "lunar_lander" and "height_scale" in options else make


def _preset_simulator(name: str, protocol: Protocol) -> Simulator:
    ours = envs.load(name)
    if protocol.simulator == "compiled":
        return ours
    theirs = from_gymnasium.simulator(original(name, protocol.options), **protocol.options)
    return replace(theirs, dimensions=ours.dimensions, ending=ours.ending, endings=ours.endings)


def _registered_simulator(name: str, protocol: Protocol) -> tuple[Simulator, int | None]:
    try:
        make, limit = from_gymnasium.factory(name)
    except gym.error.DependencyNotInstalled:
        raise
    except gym.error.Error as error:
        raise ValueError(f"{unknown('problem', name, PRESETS)}, or a Gymnasium id. Gymnasium says: {error}") from None
    if protocol.simulator == "compiled" and name.startswith("rso/"):
        return envs.load(gym.spec(name).kwargs["name"]), limit
    if protocol.simulator == "compiled" and name in TWINS and not protocol.options:
        return envs.load(TWINS[name]), limit
    return from_gymnasium.simulator(make, **protocol.options), limit


def _against_paper(preset: Preset, protocol: Protocol) -> dict[str, Any]:
    sizes = ("episodes", "test_episodes")
    names = [item.name for item in fields(Protocol) if item.name not in sizes]
    return {
        "title": preset.title,
        "paper_size": {"trials": PAPER_TRIALS} | {size: getattr(preset.protocol, size) for size in sizes},
        "assumed": preset.assumed,
        "changed": [name for name in names if getattr(protocol, name) != getattr(preset.protocol, name)],
    }


def resolve(problem: Any, settings: dict[str, Any]) -> Problem:
    preset = PRESETS.get(spelling(problem)) if isinstance(problem, str) else None
    defaults = Protocol(discount=problem.discount) if isinstance(problem, MDP) else Protocol()
    protocol = (preset.protocol if preset else defaults).changed(**settings)
    limit = None
    if preset:
        name = spelling(problem)
        simulator = _preset_simulator(name, protocol)
    elif isinstance(problem, str):
        name = problem.strip()
        simulator, limit = _registered_simulator(name, protocol)
    elif isinstance(problem, MDP):
        compiled = protocol.simulator == "compiled" and problem.actions <= MAX_COMPILED_ACTIONS
        name, simulator = problem.name, replace(finite.simulator(problem), compiled=compiled)
        if protocol.bins:  # neighbouring states share a row of the table
            simulator = replace(simulator, observe=finite.as_number)
            protocol = replace(protocol, bins=several(protocol.bins))
    elif callable(problem):
        name = getattr(problem, "__name__", "environment")
        simulator = from_gymnasium.simulator(problem, **protocol.options)
        limit = simulator.limit
    else:
        raise TypeError(f"the problem must be a preset, an MDP, or a Gymnasium id or factory, not {problem!r}")

    about = {"problem": name, "title": name} | (_against_paper(preset, protocol) if preset else {})
    if protocol.options and simulator.compiled:
        known = inspect.signature(simulator.create).parameters
        if strange := protocol.options.keys() - known.keys():
            raise ValueError(f"{name} has no option {min(strange)!r}; its options are: {', '.join(known) or 'none'}")
    if simulator.observe is None and (isinstance(protocol.bins, tuple) or protocol.ranges):
        raise ValueError(f"{name} has numbered states, so bins and ranges don't apply to it")
    grid = Grid.over(simulator.dimensions, protocol.bins, protocol.ranges)
    protocol = replace(protocol, max_steps=protocol.max_steps or limit or DEFAULT_MAX_STEPS)
    unit, lower_is_better = SCORES[protocol.score]
    about |= {"unit": unit, "lower_is_better": lower_is_better, "endings": simulator.endings}
    about |= {"settings": protocol.described(), "bins": grid.bins, "ranges": grid.ranges, "actions": simulator.actions}
    return Problem(name, simulator, protocol, grid, about)
