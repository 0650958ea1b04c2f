"""From `rso.run`'s first argument and its settings to a simulator, a grid and complete settings."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from rso import envs
from rso.envs import finite, from_gymnasium, instances, toy_text
from rso.envs.old_height import HeightScale
from rso.envs.own import checks, definition
from rso.envs.own.compiled import compiled
from rso.envs.simulator import Simulator
from rso.mdp import MDP
from rso.parameters import several, spelling, unknown
from rso.store.trial import Description
from rso.tabular.grid import Grid
from rso.tabular.plan import Plan, schedules, training_plan
from rso.tabular.presets import PRESETS, Preset
from rso.tabular.settings import CHECKS, SCORES, TabularSettings

#: For environments that declare no limit, where a poor policy would never end its episode.
DEFAULT_MAX_STEPS = 1_000
#: The compiled loop unrolls a row of the table, so a longer one would take minutes to compile.
MAX_COMPILED_ACTIONS = 100
#: Gymnasium environments that our simulators match step by step, and so can stand in for.
TWINS = {
    "gymnasium.envs.classic_control.mountain_car:MountainCarEnv": "mountain_car",
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": "cart_pole",
    "gymnasium.envs.classic_control.acrobot:AcrobotEnv": "acrobot",
}


@dataclass(frozen=True)
class Problem:
    simulator: Simulator
    settings: TabularSettings
    grid: Grid
    training: Plan
    about: Description
    longer_plans: dict[int, Plan] = field(default_factory=dict, compare=False)

    def plan_for(self, episodes: int) -> Plan:
        """A training plan with at least so many episodes. The trials share these, which double in length."""
        length = self.training.episodes
        if episodes <= length:
            return self.training
        while length < episodes:
            length *= 2
        if length not in self.longer_plans:
            self.longer_plans[length] = self.training._replace(episodes=length, **schedules(self.settings, length))
        return self.longer_plans[length]


def original(name: str, options: Mapping[str, Any]) -> Callable[..., gym.Env[Any, Any]]:
    """What makes Gymnasium's own environment for a preset or an id."""
    name = gym.registry[name].kwargs["name"] if name.startswith("rso/") else name
    try:
        make = instances.factory(instances.find_spec(PRESETS[name].original if name in PRESETS else name))
    except gym.error.Error:
        raise ValueError(f"{name} is no preset or Gymnasium id: pass a function that makes its environment") from None
    return partial(HeightScale, make) if name == "lunar_lander" and "height_scale" in options else make


def _preset_simulator(name: str, settings: TabularSettings) -> Simulator:
    ours = envs.load(name)
    if settings.simulator == "compiled":
        return ours
    theirs = from_gymnasium.simulator(original(name, settings.options), **settings.options)
    return replace(theirs, dimensions=ours.dimensions, ending=ours.ending, endings=ours.endings, forgetful=True)


def _twin(spec: EnvSpec, options: Mapping[str, Any]) -> str | None:
    """The name of our simulator of this environment, if it is the unchanged original."""
    if instances.is_original(spec, "rso.envs.") and spec.kwargs.keys() == {"name"}:
        return None if "max_episode_steps" in options else spec.kwargs["name"]
    if instances.is_original(spec, *TWINS) and not spec.kwargs and not options:
        return TWINS.get(str(spec.entry_point))
    return None


def _registered_simulator(name: str, settings: TabularSettings) -> tuple[Simulator, int | None]:
    try:
        spec = instances.find_spec(name)
    except gym.error.Error as error:
        raise ValueError(f"{unknown('problem', name, PRESETS)}, or a Gymnasium id. Gymnasium says: {error}") from None
    twin = _twin(spec, settings.options)
    if twin and settings.simulator == "compiled":
        return envs.load(twin), spec.max_episode_steps
    theirs = from_gymnasium.simulator(instances.factory(spec), **settings.options)
    limit = theirs.limit if "max_episode_steps" in settings.options else theirs.limit or spec.max_episode_steps
    if settings.simulator == "compiled" and (ours := toy_text.compiled(spec, settings.options, theirs)):
        return ours, limit
    theirs = replace(theirs, forgetful=instances.is_original(spec, "gymnasium.envs.", "rso.envs."))
    return replace(theirs, dimensions=envs.load(twin).dimensions) if twin else theirs, limit


def _own_simulator(own: definition.Simulator, settings: TabularSettings) -> Simulator:
    checks.check(own, settings.options)
    if settings.simulator == "compiled" and own.actions <= MAX_COMPILED_ACTIONS:
        return compiled(own)
    return replace(from_gymnasium.simulator(own, **settings.options), dimensions=own.dimensions, forgetful=True)


def _check_options(name: str, simulator: Simulator, options: Mapping[str, Any]) -> None:
    """A simulator that takes any keyword has checked its options already."""
    known = inspect.signature(simulator.create).parameters
    if not any(item.kind is item.VAR_KEYWORD for item in known.values()) and (strange := options.keys() - known.keys()):
        raise ValueError(f"{name} has no option {min(strange)!r}; its options are: {', '.join(known) or 'none'}")


def _against_paper(about: Description, preset: Preset, settings: TabularSettings) -> Description:
    names = [item.name for item in fields(TabularSettings) if item.name not in (*preset.paper_size, "version")]
    return replace(
        about,
        title=preset.title,
        paper_size=preset.paper_size,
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
        compiles = settings.simulator == "compiled" and problem.actions <= MAX_COMPILED_ACTIONS
        name, simulator = problem.name, replace(finite.simulator(problem), compiled=compiles)
        if settings.bins:  # neighbouring states share a row of the table
            simulator = replace(simulator, observe=finite.as_number)
            settings = replace(settings, bins=several(settings.bins))
    elif isinstance(problem, definition.Simulator):
        name, simulator = problem.__name__, _own_simulator(problem, settings)
    elif callable(problem):
        name = getattr(problem, "__name__", "environment")
        simulator = from_gymnasium.simulator(problem, **settings.options)
        limit = simulator.limit
    else:
        kinds = "a preset, an MDP, a Simulator, or a Gymnasium id or factory"
        raise TypeError(f"the problem must be {kinds}, not {problem!r}")

    if simulator.compiled:
        _check_options(name, simulator, settings.options)
    if simulator.observe is None and (isinstance(settings.bins, tuple) or settings.ranges):
        raise ValueError(f"{name} has numbered states, so bins and ranges don't apply to it")
    limit = limit or max(simulator.least_limit, DEFAULT_MAX_STEPS)
    grid = Grid.over(simulator.dimensions, settings.bins, settings.ranges)
    settings = replace(
        settings, max_steps=settings.max_steps or CHECKS["max_steps"]("the environment's step limit", limit)
    )
    if simulator.compiled and simulator.limit and settings.max_steps:  # it has no wrapper to cut an episode short
        settings = replace(settings, max_steps=min(settings.max_steps, simulator.limit))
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
    return Problem(simulator, settings, grid, training, about)
