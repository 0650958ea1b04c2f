"""The settings as the numbers and arrays that the compiled loop reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rso.parameters import by_state
from rso.tabular.grid import Axes, Grid
from rso.tabular.settings import CHECKS, TabularSettings

NEVER, FIRST_EPISODES = 2**62, 1_024


class Plan(NamedTuple):
    """The numbers of a phase. An array with a single element holds for every episode or state."""

    episodes: int
    steps: int  #: the phase ends at whichever comes first
    checkpoint_steps: int
    max_steps: int
    axes: Axes
    discount: float
    visit_decay: float
    #: What replaces the reward of a termination, and of a cut at the time limit. NaN stands for the real one.
    terminal_reward: float
    cut_reward: float
    scores_last_reward: bool
    rates: np.ndarray  #: by episode
    temperatures: np.ndarray
    epsilons: np.ndarray  #: by episode, to be multiplied by the next
    state_epsilons: np.ndarray
    alphas: np.ndarray  #: by state; negative for "the same as ε"
    base: np.ndarray  #: π0, by state and action
    parameters: np.ndarray = np.empty(0)  #: the operator's, and then the agent's


def by_episode(name: str, setting: float | Callable[[int], float], episodes: int) -> np.ndarray:
    if not callable(setting):
        return np.array([setting], float)
    values = np.fromiter(map(setting, range(episodes)), float, episodes)
    for extreme in (values.min(), values.max()):
        CHECKS[name](f"every value of the {name} schedule", extreme)
    return values


def schedules(settings: TabularSettings, episodes: int) -> dict[str, Any]:
    """The fields of a `Plan` that go by episode, for the first so many."""
    return {
        "rates": by_episode("learning_rate", settings.learning_rate, episodes),
        "temperatures": by_episode("temperature", settings.temperature, episodes),
        "epsilons": by_episode("epsilon", 1.0 if isinstance(settings.epsilon, tuple) else settings.epsilon, episodes),
    }


def training_plan(settings: TabularSettings, grid: Grid, actions: int) -> Plan:
    """A run that is counted in steps has an unknown number of episodes, so `Problem.plan_for` extends its schedules."""
    if settings.steps and settings.steps % settings.checkpoints:
        raise ValueError(f"steps ({settings.steps:,}) must be a multiple of checkpoints ({settings.checkpoints:,})")
    local_settings = [
        by_state("epsilon", settings.epsilon if isinstance(settings.epsilon, tuple) else 1.0, grid.states),
        by_state("alpha", -1 if settings.alpha is None else settings.alpha, grid.states),
        by_state("base_policy", settings.base_policy or [1 / actions] * actions, grid.states, (actions,)),
    ]
    rows = max(map(len, local_settings))
    state_epsilons, alphas, base = (values.repeat(rows // len(values), axis=0) for values in local_settings)
    episodes = settings.steps or settings.episodes  # an episode takes a step at least
    if settings.steps and settings.functions:
        episodes = min(episodes, FIRST_EPISODES)
    cut_reward = np.nan if settings.last_reward is None else settings.last_reward
    assert settings.max_steps
    return Plan(
        episodes=episodes,
        steps=settings.steps or NEVER,
        checkpoint_steps=settings.steps // settings.checkpoints if settings.steps else NEVER,
        max_steps=settings.max_steps,
        axes=grid.axes,
        discount=settings.discount,
        visit_decay=settings.visit_decay,
        terminal_reward=cut_reward if settings.terminal_reward is None else settings.terminal_reward,
        cut_reward=cut_reward,
        scores_last_reward=settings.score == "penalised_return",
        state_epsilons=state_epsilons,
        alphas=alphas,
        base=base,
        **schedules(settings, episodes),
    )


def testing_plan(settings: TabularSettings, training: Plan, episodes: int) -> Plan:
    """After so many episodes of training. Any schedule stays at its last value."""
    last = {name: getattr(training, name)[: max(episodes, 1)][-1:] for name in ("rates", "temperatures", "epsilons")}
    return training._replace(episodes=settings.test_episodes, steps=NEVER, checkpoint_steps=NEVER, **last)
