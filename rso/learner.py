"""The tabular learner: one loop, which numba compiles for our simulators and Python interprets for the rest."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from rso.agents import Agent, Q, Step
from rso.envs.simulator import Simulator
from rso.exploration import Choice, first_greedy, greedy, largest
from rso.fast import as_tuple, inline
from rso.grid import Axes, locator
from rso.operators import Target

EXPLORING, GREEDY, FIRST_GREEDY = 0, 1, 2
#: The loop returns to Python after about this many steps, so that it can be interrupted.
PAUSE = 200_000


class Plan(NamedTuple):
    """The settings of a phase, in the types that compile. An array of one element holds everywhere."""

    learning: bool
    policy: int  #: EXPLORING, GREEDY or FIRST_GREEDY
    episodes: int
    steps: int  #: the phase ends at whichever comes first
    max_steps: int
    axes: Axes
    discount: float
    rates: np.ndarray  #: by episode
    rate_power: float
    temperatures: np.ndarray  #: by episode
    epsilons: np.ndarray  #: by episode, to be multiplied by the next
    state_epsilons: np.ndarray
    alphas: np.ndarray  #: by state; empty for "the same as ε"
    base: np.ndarray  #: π0, by state and action
    first_is_reward: bool
    last_reward: float  #: NaN for "the real one"
    bootstrap_terminal: bool
    score_last_reward: bool
    save_betas: bool  #: whether a β that had no effect is used again
    checkpoint_steps: int


class Log(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray
    endings: np.ndarray
    greedy: np.ndarray  #: by checkpoint, state and action: whether the action is among the best


@inline
def place(values: np.ndarray, index: int) -> int:
    return index if len(values) > 1 else 0


@inline
def at(values: np.ndarray, index: int) -> float:
    return values[place(values, index)]


@inline
def alpha(plan: Plan, state: int, epsilon: float) -> float:
    return at(plan.alphas, state) if len(plan.alphas) else epsilon * at(plan.state_epsilons, state)


def build(simulator: Simulator, explore: Callable[..., Any], agent: Agent, target: Target) -> Callable[..., Any]:
    """The loop for one combination of environment, exploration rule, update rule and operator."""
    reset, advance, ending, actions = simulator.reset, simulator.step, simulator.ending, simulator.actions
    locate, update, plane, on_policy = locator(simulator), agent.build(target, actions), agent.plane, agent.on_policy

    @inline
    def act(table: np.ndarray, state: int, epsilon: float, temperature: float, plan: Plan, rng: Generator) -> Choice:
        row = as_tuple(table[state, Q], actions)
        if plan.policy == EXPLORING:
            chance = epsilon * at(plan.state_epsilons, state)
            return explore(row, chance, temperature, plan.base[place(plan.base, state)], rng)
        action = greedy(row, rng) if plan.policy == GREEDY else first_greedy(row)
        return action, action, False

    @inline
    def checkpoint(table: np.ndarray, best: np.ndarray) -> None:
        for state in range(len(table)):
            value = largest(as_tuple(table[state, plane], actions))
            for action in range(actions):
                best[state, action] = table[state, plane, action] == value

    def play(
        model: Any, table: np.ndarray, plan: Plan, log: Log, betas: np.ndarray, episode: int, steps: int,
        starts: Generator, noise: Generator, rng: Generator,
    ) -> tuple[int, int, int, int]:  # fmt: skip
        """Play whole episodes until the phase ends, the βs run low or it is time for a pause.

        Returns the episodes and steps done so far, the βs used, and the step that overflowed or −1.
        """
        used, diverged, pause = 0, -1, min(steps + PAUSE, plan.steps)
        next_checkpoint = (steps // plan.checkpoint_steps + 1) * plan.checkpoint_steps
        while episode < plan.episodes and steps < pause and used + plan.max_steps <= len(betas) and diverged < 0:
            world = reset(model, starts)
            state = locate(world, plan.axes)
            rate, epsilon = at(plan.rates, episode), at(plan.epsilons, episode)
            temperature, total, length, done = at(plan.temperatures, episode), 0.0, 0, False
            upcoming = act(table, state, epsilon, temperature, plan, rng) if on_policy else (0, 0, False)
            while not done and steps < plan.steps:
                chosen, played, explored = upcoming if on_policy else act(table, state, epsilon, temperature, plan, rng)
                world, reward, terminated, truncated = advance(model, world, played, noise)
                next_state = locate(world, plan.axes)
                length += 1
                done = terminated or truncated or length == plan.max_steps
                felt = reward
                if done:
                    log.endings[episode] = ending(world, reward) if terminated else 0
                    felt = reward if np.isnan(plan.last_reward) else plan.last_reward
                total += felt if plan.score_last_reward else reward
                if on_policy:
                    upcoming = act(table, next_state, epsilon, temperature, plan, rng)

                if plan.learning and diverged < 0:
                    discount = 0.0 if terminated and not plan.bootstrap_terminal else plan.discount
                    step = Step(
                        state, chosen, played, explored, felt, discount, next_state, upcoming[1], steps, betas[used],
                        rate, plan.rate_power, plan.first_is_reward, alpha(plan, next_state, epsilon),
                        plan.base[place(plan.base, state)], plan.base[place(plan.base, next_state)],
                    )  # fmt: skip
                    finite, beta_mattered = update(table, step)
                    used += beta_mattered or not plan.save_betas
                    diverged = -1 if finite else steps

                state = next_state
                steps += 1
                if steps == next_checkpoint:
                    checkpoint(table, log.greedy[steps // plan.checkpoint_steps - 1])
                    next_checkpoint += plan.checkpoint_steps
            if done:
                log.returns[episode], log.lengths[episode] = total, length
                episode += 1
        return episode, steps, used, diverged

    return play
