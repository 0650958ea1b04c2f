"""From a protocol to the plans that the learner's loop reads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rso.learner import Plan
from rso.problems import Problem
from rso.protocol import CHECKS, TEST_POLICIES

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
    assert protocol.max_steps
    return Plan(
        learning=True,
        policy=TEST_POLICIES.index("exploring"),
        episodes=episodes,
        steps=protocol.steps or NEVER,
        max_steps=protocol.max_steps,
        axes=problem.grid.axes,
        discount=protocol.discount,
        rates=by_episode("learning_rate", protocol.learning_rate, episodes),
        rate_power=protocol.visit_decay,
        temperatures=by_episode("temperature", protocol.temperature, episodes),
        epsilons=by_episode("epsilon", schedule, episodes),
        state_epsilons=by_state("epsilon", local, states),
        alphas=np.empty(0) if protocol.alpha is None else by_state("alpha", protocol.alpha, states),
        base=by_state("base_policy", protocol.base_policy or [1 / actions] * actions, states, (actions,)),
        first_is_reward=protocol.first_update == "reward",
        last_reward=np.nan if protocol.last_reward is None else protocol.last_reward,
        bootstrap_terminal=protocol.bootstrap_terminal,
        score_last_reward=protocol.score == "penalised_return",
        save_betas=False,
        checkpoint_steps=protocol.steps // protocol.checkpoints if protocol.steps else NEVER,
    )


def testing_plan(problem: Problem, training: Plan) -> Plan:
    """No learning, and any schedule stays at its last value."""
    return training._replace(
        learning=False,
        policy=TEST_POLICIES.index(problem.protocol.test_policy),
        episodes=problem.protocol.test_episodes,
        steps=NEVER,
        checkpoint_steps=NEVER,
        rates=training.rates[-1:],
        epsilons=training.epsilons[-1:],
        temperatures=training.temperatures[-1:],
    )
