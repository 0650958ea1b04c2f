"""From a protocol to the plans that the learner's loop reads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rso.tabular.loop import Plan
from rso.tabular.problems import Problem
from rso.tabular.settings import CHECKS

NEVER = 2**62


def by_episode(name: str, setting: float | Callable[[int], float], episodes: int) -> np.ndarray:
    if not callable(setting):
        return np.array([setting], float)
    values = np.fromiter(map(setting, range(episodes)), float, episodes)
    for extreme in (values.min(), values.max()):
        CHECKS[name](f"every value of the {name} schedule", extreme)
    return values


def by_state(name: str, setting: Any, states: int, shape: tuple[int, ...] = ()) -> np.ndarray:
    values = np.array(setting, float)
    if values.shape not in (shape, (states, *shape)):
        raise ValueError(f"{name} has shape {values.shape}, but must have {shape} or, by state, {(states, *shape)}")
    return values.reshape(-1, *shape)


def training_plan(problem: Problem) -> Plan:
    protocol, states, actions = problem.protocol, problem.grid.states, problem.simulator.actions
    episodes = protocol.steps or protocol.episodes  # an episode takes a step at least
    schedule, local = (1.0, protocol.epsilon) if isinstance(protocol.epsilon, tuple) else (protocol.epsilon, 1.0)
    if protocol.steps and protocol.steps % protocol.checkpoints:
        raise ValueError(f"steps ({protocol.steps:,}) must be a multiple of checkpoints ({protocol.checkpoints:,})")
    local_settings = [
        by_state("epsilon", local, states),
        by_state("alpha", -1 if protocol.alpha is None else protocol.alpha, states),
        by_state("base_policy", protocol.base_policy or [1 / actions] * actions, states, (actions,)),
    ]
    rows = max(map(len, local_settings))
    state_epsilons, alphas, base = (values.repeat(rows // len(values), axis=0) for values in local_settings)
    cut_reward = np.nan if protocol.last_reward is None else protocol.last_reward
    assert protocol.max_steps
    return Plan(
        episodes=episodes,
        steps=protocol.steps or NEVER,
        checkpoint_steps=protocol.steps // protocol.checkpoints if protocol.steps else NEVER,
        max_steps=protocol.max_steps,
        axes=problem.grid.axes,
        discount=protocol.discount,
        visit_decay=protocol.visit_decay,
        terminal_reward=cut_reward if protocol.terminal_reward is None else protocol.terminal_reward,
        cut_reward=cut_reward,
        scores_last_reward=protocol.score == "penalised_return",
        rates=by_episode("learning_rate", protocol.learning_rate, episodes),
        temperatures=by_episode("temperature", protocol.temperature, episodes),
        epsilons=by_episode("epsilon", schedule, episodes),
        state_epsilons=state_epsilons,
        alphas=alphas,
        base=base,
    )


def testing_plan(problem: Problem, training: Plan) -> Plan:
    """Any schedule stays at its last value."""
    last = {name: getattr(training, name)[-1:] for name in ("rates", "temperatures", "epsilons")}
    return training._replace(episodes=problem.protocol.test_episodes, steps=NEVER, checkpoint_steps=NEVER, **last)
