"""The tabular learner: one loop, which numba can compile and Python can interpret."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from rso.agents import Q, Step
from rso.envs.simulator import Simulator
from rso.exploration import Choice, largest
from rso.jit.tricks import Dice, as_tuple, inline, roll
from rso.tabular.grid import locator
from rso.tabular.plan import Plan

#: The loop returns to Python after about this many steps, so that it can be interrupted.
PAUSE = 200_000


class Switches(NamedTuple):
    """Settings that are compiled into the loop, so that a step pays only for what it uses."""

    learns: bool = False
    plane: int = Q  #: the plane of the table that holds the result
    on_policy: bool = False  #: whether the next action is drawn before the update
    by_state: bool = False  #: whether ε, α or π0 depend on the state
    counts_steps: bool = False  #: whether the phase ends, and has checkpoints, by steps
    reads_betas: bool = False
    saves_betas: bool = False  #: whether a β that had no effect is used again
    rate_decays: bool = False
    first_is_reward: bool = False
    bootstraps_terminal: bool = False
    tosses_coin: bool = False


class Log(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray
    endings: np.ndarray
    greedy: np.ndarray  #: by checkpoint, state and action: whether the action is among the best


@inline
def at(values: np.ndarray, episode: int) -> float:
    return values[min(episode, len(values) - 1)]


def build(simulator: Simulator, explore: Callable[..., Choice], update: Callable[..., Any], switches: Switches) -> Any:
    """The loop for one environment, exploration rule and update rule."""
    reset, advance, ending, actions = simulator.reset, simulator.step, simulator.ending, simulator.actions
    locate = locator(simulator)
    # As plain variables of the closure they are constants to the compiler, which drops what they switch off.
    learns, plane, on_policy, by_state = switches.learns, switches.plane, switches.on_policy, switches.by_state
    counts_steps, reads_betas, saves_betas = switches.counts_steps, switches.reads_betas, switches.saves_betas
    rate_decays, first_is_reward = switches.rate_decays, switches.first_is_reward
    bootstraps_terminal, tosses_coin = switches.bootstraps_terminal, switches.tosses_coin

    @inline
    def act(table: np.ndarray, state: int, epsilon: float, temperature: float, plan: Plan, rng: Dice) -> Choice:
        here = state if by_state else 0
        chance, base = epsilon * plan.state_epsilons[here], as_tuple(plan.base[here], actions)
        return explore(as_tuple(table[state, Q], actions), chance, temperature, base, rng)

    @inline
    def mixtures(plan: Plan, state: int, next_state: int, epsilon: float) -> tuple[Any, ...]:
        here, there = (state, next_state) if by_state else (0, 0)
        alpha = plan.alphas[there] if plan.alphas[there] >= 0 else epsilon * plan.state_epsilons[there]
        return alpha, as_tuple(plan.base[here], actions), as_tuple(plan.base[there], actions)

    @inline
    def checkpoint(table: np.ndarray, best: np.ndarray) -> None:
        for state in range(len(table)):
            value = largest(as_tuple(table[state, plane], actions))
            for action in range(actions):
                best[state, action] = table[state, plane, action] == value

    def play(
        model: Any,
        table: np.ndarray,
        plan: Plan,
        log: Log,
        betas: np.ndarray,
        episode: int,
        steps: int,
        starts: Generator,
        noise: Generator,
        rng: Dice,
    ) -> tuple[int, int, int, int]:
        """Play whole episodes until the phase ends, the βs run low, a value overflows or it is time for a pause.

        Returns the episodes and steps done so far, the βs used, and the step that overflowed or −1.
        """
        used, diverged, pause = 0, -1, min(steps + PAUSE, plan.steps)
        spare = len(betas) - plan.max_steps if reads_betas else 0
        next_checkpoint = (steps // plan.checkpoint_steps + 1) * plan.checkpoint_steps
        decay = plan.visit_decay if rate_decays else 0.0
        while episode < plan.episodes and steps < pause and used <= spare and diverged < 0:
            world = reset(model, starts)
            state, total, begun, done = locate(world, plan.axes), 0.0, steps, False
            rate, epsilon = at(plan.rates, episode), at(plan.epsilons, episode)
            temperature = at(plan.temperatures, episode)
            upcoming = act(table, state, epsilon, temperature, plan, rng) if on_policy else (0, 0, False)
            while not done:
                chosen, played, explored = upcoming if on_policy else act(table, state, epsilon, temperature, plan, rng)
                world, reward, terminated, truncated = advance(model, world, played, noise)
                next_state, felt, discount = locate(world, plan.axes), reward, plan.discount
                total += reward
                done = terminated or truncated or steps + 1 == begun + plan.max_steps
                if done:
                    replacement = plan.terminal_reward if terminated else plan.cut_reward
                    felt = reward if np.isnan(replacement) else replacement
                    discount = 0.0 if terminated and not bootstraps_terminal else discount
                    log.returns[episode] = total + (felt - reward if plan.scores_last_reward else 0.0)
                    log.lengths[episode] = steps + 1 - begun
                    log.endings[episode] = ending(world, reward) if terminated else 0
                    episode += 1
                if on_policy:
                    upcoming = act(table, next_state, epsilon, temperature, plan, rng)

                if learns and diverged < 0:
                    next_alpha, base, next_base = mixtures(plan, state, next_state, epsilon)
                    step = Step(
                        state,  # numba takes only so many keywords
                        chosen,
                        played,
                        explored,
                        felt,
                        discount,
                        next_state,
                        upcoming[1],
                        steps,
                        betas[used] if reads_betas else 0.0,
                        rate=rate,
                        visit_decay=decay,
                        first_is_reward=first_is_reward,
                        next_alpha=next_alpha,
                        base=base,
                        next_base=next_base,
                        parameters=plan.parameters,
                        episode=episode - done,
                        last=done,
                        coin=roll(rng) if tosses_coin else 0.0,
                    )
                    finite, beta_mattered = update(table, step)
                    if reads_betas:
                        used += beta_mattered or not saves_betas
                    if not finite:
                        diverged = steps

                state = next_state
                steps += 1
                if counts_steps and steps == next_checkpoint:
                    checkpoint(table, log.greedy[steps // plan.checkpoint_steps - 1])
                    next_checkpoint += plan.checkpoint_steps
                    done = done or steps == plan.steps
        return episode, steps, used, diverged

    return play
