"""Where exact sweeps of an operator lead, for the theorems of Lu et al. (2019)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import rso
from rso import exact
from rso.mdp import MDP
from support.distributions import Distribution

TOLERANCE = 1e-6
#: A run that hasn't settled goes on for twice as long, this many times at most.
DOUBLINGS = 10


def optimal_action_first(mdp: MDP) -> MDP:
    """The same MDP with each state's actions renumbered from best to worst."""
    order = np.argsort(-exact.solve(mdp))[..., None]
    names = "probabilities", "next_states", "rewards", "terminates"
    reordered: dict[str, Any] = {name: np.take_along_axis(getattr(mdp, name), order, axis=1) for name in names}
    return replace(mdp, **reordered)


def least_late_gaps(history: np.ndarray) -> np.ndarray:
    """Each action's least gap over the second half of the sweeps, which stands in for its lim inf."""
    late = history[..., history.shape[-3] // 2 :, :, :]
    return exact.gaps(late).min(axis=-3)


def complies(history: np.ndarray, optimum: np.ndarray) -> bool:
    """Definitions 3.1 and 3.2 on one run: V has reached V*, no worse action is greedy, and no gap has shrunk."""
    late, true = least_late_gaps(history), exact.gaps(optimum)
    converged = np.allclose(history[-1].max(axis=-1), optimum.max(axis=-1), rtol=0, atol=TOLERANCE)
    return bool(converged and (late[true > 0] > 0).all() and (late >= true - TOLERANCE).all())


def settle(
    mdps: Sequence[MDP], optima: np.ndarray, operator: Any, starts: np.ndarray, sweeps: int, seed: int
) -> pd.DataFrame:
    """For each MDP, whether the operator `complies` in the end, and how many `sweeps` it was given.

    At β = 1 a wrong action's lead shrinks only by its true gap in each sweep, so a tiny gap needs a long run.
    """
    rows, histories = [], exact.iterate(mdps, operator, sweeps, start=starts, seed=seed)
    for mdp, optimum, history in zip(mdps, optima, histories, strict=True):
        doublings, total = 0, sweeps
        while not (settled := complies(history, optimum)) and doublings < DOUBLINGS:
            doublings += 1
            history = exact.iterate(mdp, operator, total, start=history[-1], seed=seed + doublings)
            total *= 2
        rows.append({"complies": settled, "sweeps": total})
    return pd.DataFrame(rows)


def tables_after(mdps: MDP | Sequence[MDP], betas: Distribution, sweeps: int, start: Any) -> Distribution:
    """The exact distribution of Q after a few sweeps with independent β, from trying every sequence of them."""
    paths = np.array(list(product(range(len(betas.values)), repeat=sweeps)))
    tables = [exact.iterate(mdps, rso.RSO(betas.values[path]), sweeps, start=start)[..., -1, :, :] for path in paths]
    return Distribution(np.array(tables), betas.chances[paths].prod(axis=1))
