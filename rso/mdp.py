"""Small finite MDPs, for the exact solvers in `rso.exact` and for the compiled learner."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import sparse

from rso.parameters import number, whole

#: Up, right, down, left, as in Gymnasium's CliffWalking.
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
#: The exact solvers hold a dense matrix of states by states.
MAX_STATES, MAX_OUTCOMES = 5_000, 50_000_000
#: `from_gymnasium` plays so many steps to see that the table tells the truth.
CHECKED_STEPS = 5_000


def check_distributions(name: str, probabilities: np.ndarray) -> None:
    totals = probabilities.sum(axis=-1)
    if (probabilities < 0).any():
        raise ValueError(f"{name} holds a negative probability")
    if len(wrong := np.argwhere(~np.isclose(np.atleast_1d(totals), 1, rtol=0, atol=1e-6))):
        place = f"{name}{wrong[0].tolist()}" if totals.ndim else name
        raise ValueError(f"probabilities must sum to 1, but {place} sums to {np.atleast_1d(totals)[*wrong[0]]:g}")


def _smallest(rows: np.ndarray, count: int) -> np.ndarray:
    """`rows.argsort()[:, :count]`, without sorting the rest."""
    places = rows.argpartition(count - 1)[:, :count]
    return np.take_along_axis(places, np.take_along_axis(rows, places, 1).argsort(), 1)


def _is_sparse(matrices: Any) -> bool:
    return isinstance(matrices, list | tuple | np.ndarray) and len(matrices) > 0 and sparse.issparse(matrices[0])


def _entries(P: Any) -> tuple[int, int, list[np.ndarray]]:
    """The numbers of states and actions, and the state, action, next state and probability of P's nonzero entries."""
    if _is_sparse(P):
        states = P[0].shape[0]
        if any(matrix.shape != (states, states) for matrix in P):
            raise ValueError("each action's matrix must have the shape (states, states)")
        table = sparse.vstack(list(P)).tocsr().tocoo()  # the first conversion adds up repeated entries
        action, state = np.divmod(table.row, states)
        return states, len(P), [state, action, table.col, table.data]
    P = np.array(P, float)
    if P.ndim != 3 or P.shape[0] != P.shape[2] or not P.size:
        advice = "; for (actions, states, states), pass P.swapaxes(0, 1)" if P.ndim == 3 else ""
        raise ValueError(f"P must have the shape (states, actions, states), not {P.shape}{advice}")
    return P.shape[0], P.shape[1], [*np.nonzero(P), P[P != 0]]


def _outcomes(entries: list[np.ndarray], actions: int, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and next states by state, action and outcome, the likeliest first. A terminal state stays."""
    state, action, there, chance = (column[~ends[entries[0]]] for column in entries)
    order = np.lexsort((there, -chance, action, state))
    rows = (state * actions + action)[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = len(ends), actions, ranks.max(initial=0) + 1
    chances, next_states = np.zeros(shape), np.zeros(shape, int)
    places = state[order], action[order], ranks
    chances[places], next_states[places] = chance[order], there[order]
    chances[ends, :, 0], next_states[ends, :, 0] = 1, np.flatnonzero(ends)[:, None]
    return chances, next_states


def _rewards(R: Any, there: np.ndarray) -> np.ndarray:
    """R for each outcome."""
    states, actions, _ = there.shape
    state, action, _ = np.indices(there.shape)
    if _is_sparse(R) and [matrix.shape for matrix in R] == [(states, states)] * actions:
        return sparse.csr_array(sparse.vstack(list(R)))[(action * states + state).ravel(), there.ravel()].reshape(
            there.shape
        )
    R, shapes = np.array(R, float), [(states,), (states, actions), (states, actions, states)]
    if R.shape not in shapes:
        raise ValueError(f"R must have the shape {shapes[0]}, {shapes[1]} or {shapes[2]}, not {R.shape}")
    return R[(state, action, there)[: R.ndim]]


def _check_table(env: Any, table: np.ndarray) -> None:
    """Refuse an environment whose steps aren't those of its table, by state, action, outcome and field."""
    rng, (state, _) = np.random.default_rng(0), env.reset(seed=0)
    honest = not getattr(env.unwrapped, "fickle_passenger", False)  # random play may not come upon Taxi's
    for action in rng.integers(table.shape[1], size=CHECKED_STEPS).tolist():
        there, reward, terminated, truncated, _ = env.step(action)
        outcomes = table[state, action].tolist()
        honest &= any(chance and outcome == [there, reward, terminated] for chance, *outcome in outcomes)
        state = env.reset()[0] if terminated or truncated else there
    if not honest:
        raise ValueError(
            f"{env.spec.id} takes steps that aren't in its transition table, as Taxi does with a fickle_passenger: "
            "pass its id to rso.run instead"
        )


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """The outcomes of each state and action, in four arrays of shape (states, actions, outcomes).

    Nothing is earned after an outcome that terminates. Make one with the `from_` methods or `random`.
    """

    probabilities: np.ndarray
    next_states: np.ndarray
    rewards: np.ndarray
    terminates: np.ndarray
    discount: float
    start: np.ndarray
    name: str = "MDP"
    #: For a grid, its characters by row and column. States are numbered row by row.
    cells: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "discount", number("discount", self.discount, 0, 1))
        if {np.shape(each) for each in (self.next_states, self.rewards, self.terminates)} != {self.probabilities.shape}:
            raise ValueError("the four arrays of outcomes must have one shape, (states, actions, outcomes)")
        if self.next_states.min() < 0 or self.next_states.max() >= self.states:
            raise ValueError(f"every next state must be a number from 0 to {self.states - 1}")
        check_distributions("P", self.probabilities)
        if self.start.shape != (self.states,):
            raise ValueError(f"start must be a state or a probability for each of the {self.states} states")
        check_distributions("start", self.start)
        if not np.isfinite(self.rewards).all():
            raise ValueError("rewards must be finite")
        # Probabilities that were typed to six places must not leak value over a long horizon.
        object.__setattr__(self, "probabilities", self.probabilities / self.probabilities.sum(-1, keepdims=True))

    def __repr__(self) -> str:
        return f"<{self.name}: {self.states} states, {self.actions} actions, γ = {self.discount:g}>"

    @property
    def states(self) -> int:
        return self.probabilities.shape[0]

    @property
    def actions(self) -> int:
        return self.probabilities.shape[1]

    @classmethod
    def from_arrays(cls, P: Any, R: Any, discount: float, terminal: Any = (), start: Any = None) -> "MDP":
        """`P[s, a, s′]`, and `R[s]`, `R[s, a]` or `R[s, a, s′]`. Either may be a sparse matrix for each action.

        Entering one of the `terminal` states ends an episode.
        `start` is a state or a distribution; by default, any state that isn't terminal.
        """
        states, actions, entries = _entries(P)
        whole("the number of states", states, high=MAX_STATES)
        ends = np.zeros(states, bool)
        ends[[whole("a terminal state", state, 0, states - 1) for state in np.ravel(terminal)]] = True
        probabilities, there = _outcomes(entries, actions, ends)
        rewards = np.where(ends[:, None, None] | (probabilities == 0), 0.0, np.asarray(_rewards(R, there), float))
        if start is None:
            start = ~ends / (~ends).sum()
        elif np.ndim(start) == 0:
            start = np.arange(states) == whole("start", start, 0, states - 1)
        return cls(probabilities, there, rewards, ends[there], discount, np.array(start, float))

    @classmethod
    def from_grid(cls, text: str, discount: float = 0.99, rewards: Mapping[str, float] | None = None) -> "MDP":
        """A grid world: `S` start, `.` floor, `#` wall, and the goal `G` and cliff `C`, which end an episode.

        `rewards` gives the pay for entering a cell, by character; `G` pays 1 and `C` −1 unless it says
        otherwise. A move into a wall or off the grid enters the same cell again. Spaces don't count.
        """
        pay = {"S": 0.0, ".": 0.0, "#": 0.0, "G": 1.0, "C": -1.0, **(rewards or {})}
        rows = [list("".join(line.split())) for line in text.lstrip("\ufeff").splitlines() if line.strip()]
        for index, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise ValueError(
                    f"the grid is ragged: row {index + 1} has {len(row)} cells and row 1 has {len(rows[0])}"
                )
            if strange := set(row) - pay.keys():
                raise ValueError(f"row {index + 1} has {min(strange)!r}: use {' '.join(pay)}, or add it to rewards")
        cells = np.array(rows)
        if "S" not in text:
            raise ValueError("the grid needs a start cell, S")
        states, flat = whole("the number of cells", cells.size, high=MAX_STATES), cells.ravel()
        here, absorbing = np.arange(states)[:, None], np.isin(flat, ["G", "C", "#"])[:, None]
        places = np.indices(cells.shape).reshape(2, -1, 1) + np.transpose(MOVES)[:, None]
        there = np.ravel_multi_index(tuple(places), cells.shape, mode="clip")
        there = np.where((flat[there] == "#") | absorbing, here, there)[..., None]
        paid = np.array([pay[cell] for cell in flat], float)[there] * ~absorbing[..., None]
        start = (flat == "S") / (flat == "S").sum()
        return cls(np.ones(there.shape), there, paid, absorbing[there, 0], discount, start, "grid", cells)

    @classmethod
    def from_gymnasium(cls, name: str, discount: float = 0.99, **options: Any) -> "MDP":
        """The transition table of a toy-text environment, such as FrozenLake-v1, CliffWalking-v1 or Taxi-v4."""
        wrapped = gym.make(name, **options)
        env: Any = wrapped.unwrapped
        if not isinstance(getattr(env, "P", None), Mapping) or not hasattr(env, "initial_state_distrib"):
            raise ValueError(f"{name} has no transition table like those of Gymnasium's toy-text environments")
        width = max(len(outcomes) for actions in env.P.values() for outcomes in actions.values())
        table = np.zeros((env.observation_space.n, env.action_space.n, width, 4))
        for state, action in np.ndindex(table.shape[:2]):
            table[state, action, : len(env.P[state][action])] = env.P[state][action]
        _check_table(wrapped, table)
        chance, there, reward, ends = np.moveaxis(table, -1, 0)
        return cls(chance, there.astype(int), reward, ends.astype(bool), discount, env.initial_state_distrib, name)

    @classmethod
    def random(cls, states: int, actions: int, seed: int, discount: float = 0.9, branching: int = 3) -> "MDP":
        """Each action leads to `branching` states, with probabilities uniform on the simplex, and pays U[0, 1)."""
        shape = whole("states", states, high=MAX_STATES), whole("actions", actions)
        rng, width = np.random.default_rng(whole("seed", seed, low=0)), min(whole("branching", branching), shape[0])
        whole("states × actions × branching", shape[0] * shape[1] * width, high=MAX_OUTCOMES)
        there = np.array([_smallest(rng.random((shape[1], shape[0])), width) for _ in range(shape[0])])
        rewards = np.repeat(rng.random((*shape, 1)), width, axis=-1)
        chances, start = rng.dirichlet(np.ones(width), shape), np.full(shape[0], 1 / shape[0])
        return cls(chances, there, rewards, np.zeros(there.shape, bool), discount, start, "random MDP")

    def named(self, name: str) -> "MDP":
        return replace(self, name=name)
