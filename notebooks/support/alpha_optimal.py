"""The quantities in Shani et al.'s (2019) statements about an agent that plays π0 with probability α."""

from typing import Any

import numpy as np

from rso import exact
from rso.mdp import MDP


def optimal_value(mdp: MDP) -> np.ndarray:
    return exact.solve(mdp).max(axis=1)


def alpha_optimal(mdp: MDP, alpha: Any, base: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """v*_α, and the α-optimal policy."""
    q = exact.solve(exact.surrogate(mdp, alpha, base))
    return q.max(axis=1), exact.greedy(q)


def mixed_value(mdp: MDP, policy: np.ndarray, alpha: Any, base: Any = None) -> np.ndarray:
    """The real value of a policy that π0 overrides with probability α."""
    return exact.evaluate(mdp, exact.mixture(policy, alpha, base))


def exploration_cost(mdp: MDP, base: Any) -> np.ndarray:
    """Definition 1, L(s): what one step of π0 costs an agent that is optimal afterwards."""
    return (base * exact.gaps(exact.solve(mdp))).sum(axis=1)
