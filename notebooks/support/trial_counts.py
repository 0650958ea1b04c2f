"""How many trials a comparison needs, and how many a budget allows. Nothing here reads a clock."""

import math

import pandas as pd
import scipy.stats

from rso import verdicts
from rso.results import stats

POWER = 0.9
#: Fixed prices, roughly what one core takes, that turn each problem's steps into one budget.
NANOSECONDS_PER_STEP = {"cart_pole": 22, "mountain_car": 35, "acrobot": 65, "lunar_lander": 240}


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
