"""Shani et al.'s (2019) Algorithm 2 as printed, on one state with γ = 0, with a free choice of q_α's learning rate.

The package's own Surrogate agent offers only the rate under which it converges.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd


def one_state_run(
    rewards: Sequence[float], alpha: float, surrogate_rate: Callable[[float, int], float], steps: int, seed: int
) -> pd.DataFrame:
    """A row for each step: the action `played`, q's `rate` η_t, and `q_alpha` of the first action. π0 is uniform.

    η_t is 1 / the plays of that action. `surrogate_rate` gets η_t and the step's number, from 1.
    """
    rng, actions = np.random.default_rng(seed), range(len(rewards))
    coins, draws = (rng.random(steps) < alpha).tolist(), rng.choice(actions, steps).tolist()
    q, q_alpha, plays = [0.0 for _ in actions], [0.0 for _ in actions], [0 for _ in actions]
    rows = []
    for step, (explores, drawn) in enumerate(zip(coins, draws, strict=True), start=1):
        chosen = q.index(max(q))
        played = drawn if explores else chosen
        plays[played] += 1
        rate = 1 / plays[played]
        for action in actions:
            target = rewards[played] if explores or action == chosen else q[action]
            q_alpha[action] += surrogate_rate(rate, step) * (target - q_alpha[action])
        q[played] += rate * (rewards[played] - q[played])
        rows.append((played, rate, q_alpha[0]))
    return pd.DataFrame(rows, columns=["played", "rate", "q_alpha"])
