"""A finite MDP as a compiled simulator."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rso.envs.simulator import Dimension, Simulator
from rso.jit.tricks import inline
from rso.mdp import MDP

OUTCOME = np.dtype([("below", float), ("state", np.uint32), ("reward", float), ("terminates", bool)], align=True)


class Model(NamedTuple):
    #: By state, action and outcome. `below` is the cumulative probability up to and including the outcome.
    outcomes: np.ndarray
    start_states: np.ndarray
    start_below: np.ndarray


@inline
def drawn(below: np.ndarray, draw: float) -> int:
    """The first index whose cumulative probability exceeds the draw.

    The last few candidates are counted, since a jump that depends on the draw is often guessed wrong by the processor.
    That makes learning on FrozenLake a quarter faster than a search does.
    """
    low, high = 0, len(below) - 1
    while high - low > 64:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if below[middle] <= draw else (low, middle)
    index = low
    for candidate in range(low, high):
        index += below[candidate] <= draw
    return index


@inline
def reset(model: Model, rng: np.random.Generator) -> int:
    return model.start_states[drawn(model.start_below, rng.random())]


@inline
def step(model: Model, state: int, action: int, rng: np.random.Generator) -> tuple[Any, float, bool, bool]:
    outcomes = model.outcomes[state, action]
    outcome = outcomes[drawn(outcomes["below"], rng.random()) if len(outcomes) > 1 else 0]
    return np.int64(outcome["state"]), outcome["reward"], outcome["terminates"], False


@inline
def ending(state: int, reward: float) -> int:
    return 1 if reward > 0 else 2


@inline
def as_number(state: int) -> tuple[float]:
    return (float(state),)


def cumulative(probabilities: np.ndarray) -> np.ndarray:
    """Ends at exactly 1, so that rounding never lets a draw pass the last possible outcome."""
    totals = probabilities.cumsum(axis=-1)
    return totals / totals[..., -1:]


def simulator(mdp: MDP) -> Simulator:
    outcomes = np.zeros(mdp.probabilities.shape, OUTCOME)
    columns = cumulative(mdp.probabilities), mdp.next_states, mdp.rewards, mdp.terminates
    for name, column in zip(OUTCOME.names or (), columns, strict=True):
        outcomes[name] = column
    starts = np.flatnonzero(mdp.start)
    return Simulator(
        mdp.actions,
        (Dimension(0, mdp.states - 1, mdp.states),),
        reset,
        step,
        observe=None,
        create=partial(Model, outcomes, starts, cumulative(mdp.start[starts])),
        source=(outcomes, mdp.start),
        ending=ending,
        endings=("time limit", "rewarded end", "unrewarded end"),
    )
