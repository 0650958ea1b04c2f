"""How many trials a comparison needs, and how many a budget allows. Nothing here reads a clock."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.stats

from rso import verdicts
from rso.results import stats

POWER = 0.9
#: Fixed prices, roughly what one core takes, that turn each problem's steps into one budget.
NANOSECONDS_PER_STEP = {"cart_pole": 22, "mountain_car": 35, "acrobot": 65, "lunar_lander": 240}


def gains(pairs: Mapping[Any, tuple[Any, Any]], sign: int = 1) -> pd.DataFrame:
    """For each pair of scores by trial: the first's gain over the second, and what `wanted` needs to know of it."""
    differences = {key: sign * (np.asarray(own) - np.asarray(rival)) for key, (own, rival) in pairs.items()}
    return stats.paired_differences(differences).assign(
        n=[len(values) for values in differences.values()],
        spread=[pd.Series(values).std() for values in differences.values()],
        rival_score=[np.mean(rival) for _, rival in pairs.values()],
    )


def wanted(spread: float, rival_score: float, comparisons: int) -> float:
    """The trials that detect a gain of `verdicts.NEGLIGIBLE` of the rival's score, with a chance of `POWER`.

    `spread` is the standard deviation of one trial's gain. The level is Holm's strictest among so many `comparisons`.
    The answer is infinite if the spread is unknown or the rival scores 0.
    """
    smallest_gain = verdicts.NEGLIGIBLE * abs(rival_score)
    if math.isnan(spread) or smallest_gain == 0:
        return math.inf
    errors = scipy.stats.norm.isf(stats.SIGNIFICANCE / 2 / comparisons) + scipy.stats.norm.ppf(POWER)
    return math.ceil((errors * spread / smallest_gain) ** 2)


def core_minutes(problem: str, steps: float) -> float:
    return steps * NANOSECONDS_PER_STEP[problem] / 60e9


def allowed(trials: pd.Series, prices: pd.Series, budget: float) -> pd.Series:
    """Each problem's `trials`, cut to an equal share of the budget. What a cheap problem leaves goes to the others.

    `prices` are those of one trial, in the budget's unit.
    """
    cheapest_first, counts = (trials * prices).sort_values(kind="stable").index, {}
    for place, problem in enumerate(cheapest_first):
        share = budget / (len(cheapest_first) - place)
        counts[problem] = int(min(trials[problem], share / prices[problem]))
        budget -= counts[problem] * prices[problem]
    return pd.Series(counts, trials.index, dtype=int)


def plan(first: pd.DataFrame, experiment: list[str], budget: float, most_trials: int) -> pd.DataFrame:
    """The trials of each experiment, which the columns `experiment` of the first `gains` tell apart.

    Those have three more columns: the `problem`, the `steps` of one trial of all the experiment's methods, and the
    number of gains that are `tested_together`.
    """
    needs = [wanted(gain.spread, gain.rival_score, gain.tested_together) for gain in first.itertuples()]  # type: ignore[arg-type]
    prices = [core_minutes(problem, steps) for problem, steps in zip(first.problem, first.steps, strict=True)]
    table = first.assign(wanted=needs, price=prices).groupby(experiment, sort=False)[["wanted", "price"]].max()
    table["trials"] = allowed(table.wanted.clip(lower=first.n.max()).clip(2, most_trials), table.price, budget)
    if (table.trials < 2).any():
        raise ValueError(f"{budget:g} core-minutes don't pay for two trials of {table.trials.idxmin()}")
    return table


def shown(plan: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "trials wanted": plan.wanted.map("{:,.0f}".format),
        "trials run": plan.trials,
        "core-minutes at those rates": (plan.trials * plan.price).round(1),
    }
    return pd.DataFrame(columns)
