"""From `rso.run`'s first argument and its settings to a simulator, a grid and a complete settings."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import gymnasium as gym

from rso import envs
from rso.envs import finite, from_gymnasium, instances
from rso.envs.old_height import HeightScale
from rso.envs.simulator import Simulator
from rso.mdp import MDP
from rso.parameters import several, spelling, unknown
from rso.store.trial import Description
from rso.tabular.grid import Grid
from rso.tabular.plan import Plan, testing_plan, training_plan
from rso.tabular.presets import PAPER_TRIALS, PRESETS, Preset
from rso.tabular.settings import SCORES, TabularSettings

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
    simulator: Simulator
    settings: TabularSettings
    grid: Grid
    training: Plan
    testing: Plan
    about: Description


def original(name: str, options: Mapping[str, Any]) -> Callable[..., gym.Env[Any, Any]]:
    """What makes Gymnasium's own environment for a preset or an id."""
    name = gym.registry[name].kwargs["name"] if name.startswith("rso/") else name
    if name not in PRESETS and name not in gym.registry:
        raise ValueError(f"{name} is no preset or Gymnasium id: pass a function that makes its environment")
    make = instances.factory(gym.spec(PRESETS[name].original if name in PRESETS else name))
    return partial(HeightScale, make) if name == "lunar_lander" and "height_scale" in options else make


def _preset_simulator(name: str, settings: TabularSettings) -> Simulator:
    ours = envs.load(name)
    if settings.simulator == "compiled":
        return ours
    theirs = from_gymnasium.simulator(original(name, settings.options), **settings.options)
    return replace(theirs, dimensions=ours.dimensions, ending=ours.ending, endings=ours.endings)


def _registered_simulator(name: str, settings: TabularSettings) -> tuple[Simulator, int | None]:
    try:
        spec = instances.find_spec(name)
        name, make, limit = spec.id, instances.factory(spec), spec.max_episode_steps
    except gym.error.DependencyNotInstalled:
        raise
    except gym.error.Error as error:
        raise ValueError(f"{unknown('problem', name, PRESETS)}, or a Gymnasium id. Gymnasium says: {error}") from None
    if settings.simulator == "compiled" and name.startswith("rso/"):
        return envs.load(gym.spec(name).kwargs["name"]), limit
    if settings.simulator == "compiled" and name in TWINS and not settings.options:
        return envs.load(TWINS[name]), limit
    return from_gymnasium.simulator(make, **settings.options), limit


def _against_paper(about: Description, preset: Preset, settings: TabularSettings) -> Description:
    sizes = ("episodes", "test_episodes")
    names = [item.name for item in fields(TabularSettings) if item.name not in sizes]
    return replace(
        about,
        title=preset.title,
        paper_size={"trials": PAPER_TRIALS} | {size: getattr(preset.settings, size) for size in sizes},
        assumed=preset.assumed,
        changed=[name for name in names if getattr(settings, name) != getattr(preset.settings, name)],
    )


def resolve(problem: Any, changes: dict[str, Any]) -> Problem:
    preset = PRESETS.get(spelling(problem)) if isinstance(problem, str) else None
    defaults = TabularSettings(discount=problem.discount) if isinstance(problem, MDP) else TabularSettings()
    settings = (preset.settings if preset else defaults).changed(**changes)
    limit = None
    if preset:
        name = spelling(problem)
        simulator = _preset_simulator(name, settings)
    elif isinstance(problem, str):
        name = problem.strip()
        simulator, limit = _registered_simulator(name, settings)
    elif isinstance(problem, MDP):
        compiled = settings.simulator == "compiled" and problem.actions <= MAX_COMPILED_ACTIONS
        name, simulator = problem.name, replace(finite.simulator(problem), compiled=compiled)
        if settings.bins:  # neighbouring states share a row of the table
            simulator = replace(simulator, observe=finite.as_number)
            settings = replace(settings, bins=several(settings.bins))
    elif callable(problem):
        name = getattr(problem, "__name__", "environment")
        simulator = from_gymnasium.simulator(problem, **settings.options)
        limit = simulator.limit
    else:
        raise TypeError(f"the problem must be a preset, an MDP, or a Gymnasium id or factory, not {problem!r}")

    if settings.options and simulator.compiled:
        known = inspect.signature(simulator.create).parameters
        if strange := settings.options.keys() - known.keys():
            raise ValueError(f"{name} has no option {min(strange)!r}; its options are: {', '.join(known) or 'none'}")
    if simulator.observe is None and (isinstance(settings.bins, tuple) or settings.ranges):
        raise ValueError(f"{name} has numbered states, so bins and ranges don't apply to it")
    grid = Grid.over(simulator.dimensions, settings.bins, settings.ranges)
    settings = replace(settings, max_steps=settings.max_steps or limit or DEFAULT_MAX_STEPS)
    unit, lower_is_better = SCORES[settings.score]
    about = Description(
        problem=name,
        title=name,
        learner="tabular",
        settings=settings.described(),
        unit=unit,
        lower_is_better=lower_is_better,
        actions=simulator.actions,
        bins=list(grid.bins),
        ranges=[list(pair) for pair in grid.ranges],
        endings=list(simulator.endings),
    )
    if preset:
        about = _against_paper(about, preset, settings)
    training = training_plan(settings, grid, simulator.actions)
    return Problem(simulator, settings, grid, training, testing_plan(settings, training), about)
