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
def reset(model: Model, rng: np.random.Generator) -> int:
    draw, index = rng.random(), 0
    while model.start_below[index] <= draw:
        index += 1
    return model.start_states[index]


@inline
def step(model: Model, state: int, action: int, rng: np.random.Generator) -> tuple[Any, float, bool, bool]:
    index = 0
    if model.outcomes.shape[2] > 1:
        draw = rng.random()
        while model.outcomes[state, action, index]["below"] <= draw:
            index += 1
    outcome = model.outcomes[state, action, index]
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
