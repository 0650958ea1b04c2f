"""What the text of Lu et al. (2019) says about which operators are better, for `lu_tables` and `more_trials`.

`scores` is a frame like `Runs.scores`, for one problem, and `sign` is −1 if less is better there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from rso import verdicts
from rso.results import published
from rso.results.runs import Runs
from rso.results.style import label
from support import trial_counts
from support.against_paper import RIVALS, RSOS, rso_pairs

PHASES = {"train": "in training", "test": "in the test"}
SECTIONS = {"acrobot": "4.1", "mountain_car": "4.2", "cart_pole": "4.3", "lunar_lander": "4.4"}
TOPIC = "The robust stochastic operators (RSOs) against two baselines, Bellman and consistent Bellman"


@dataclass(frozen=True)
class Comparison:
    """The claim that RSOs beat both Bellman operators on a problem, in each of the phases."""

    problem: str
    phases: tuple[str, ...]
    #: Its name in a list, and the claim as a sentence.
    name: str
    text: str
    #: The text says "many of the RSOs". We then take those that it names, and otherwise all nine.
    only_named: bool = False

    def winners(self, phase: str) -> list[str]:
        return list(published.places(self.problem, phase).index if self.only_named else RSOS)

    def pairs(self, scores: pd.DataFrame) -> dict[str, tuple[pd.Series, pd.Series]]:
        """For each phase and rival: the winners' mean score and the rival's, by trial."""
        pairs: dict[str, tuple[pd.Series, pd.Series]] = {}
        for phase in self.phases:
            found = rso_pairs(scores[scores.method.isin([*RIVALS, *self.winners(phase)])])
            pairs |= {f"over {label(rival)} {PHASES[phase]}": found[phase, rival] for rival in RIVALS}
        return pairs


COMPARISONS = (
    Comparison(
        "mountain_car",
        ("train", "test"),
        "MountainCar",
        "On MountainCar the RSOs beat both baselines, in training and in the test",
    ),
    Comparison(
        "cart_pole",
        ("train", "test"),
        "CartPole",
        "On CartPole many of the RSOs beat both baselines, in training and in the test",
        only_named=True,
    ),
    Comparison("acrobot", ("train",), "Acrobot in training", "On Acrobot the RSOs beat both baselines in training"),
    Comparison(
        "acrobot",
        ("test",),
        "Acrobot in the test",
        "On Acrobot many of the RSOs beat both baselines in the test",
        only_named=True,
    ),
    Comparison(
        "lunar_lander", ("train",), "LunarLander in training", "On LunarLander the RSOs beat both baselines in training"
    ),
    Comparison(
        "lunar_lander", ("test",), "LunarLander in the test", "On LunarLander the RSOs beat both baselines in the test"
    ),
)
NAMES = {comparison.text: comparison.name for comparison in COMPARISONS}


def by_problem(comparisons: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    """A problem's comparisons are corrected together."""
    groups: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        groups.setdefault(comparison.problem, []).append(comparison)
    return groups


def methods_for(comparisons: Sequence[Comparison]) -> list[str]:
    needed = {method for each in comparisons for phase in each.phases for method in each.winners(phase)}
    return [*RIVALS, *(method for method in RSOS if method in needed)]


def judge(comparisons: Sequence[Comparison], scores: pd.DataFrame, sign: int) -> pd.DataFrame:
    """The verdicts of the rule alone, before `qualified`."""
    return verdicts.comparisons({each.text: each.pairs(scores) for each in comparisons}, sign)


def gains(comparisons: Sequence[Comparison], scores: pd.DataFrame, sign: int) -> pd.DataFrame:
    """The evidence behind `judge`: a row for each claim and part."""
    pairs = {(each.text, part): pair for each in comparisons for part, pair in each.pairs(scores).items()}
    return trial_counts.gains(pairs, sign).rename_axis(["claim", "part"])


def qualified(claims: pd.DataFrame, runs: Runs, agreeing: Sequence[pd.DataFrame] | None = None) -> pd.DataFrame:
    """Verdicts on one problem, in the words that its run's size and our assumptions allow."""
    claims = verdicts.at_budget(claims, runs.size.reduced)
    if runs.size.assumed:
        return verdicts.assumed(claims, agreeing)
    if runs.about.problem == "cart_pole":  # the paper gives neither, and the script that it ran has no test
        return verdicts.assumed(claims, what="number of episodes and way of testing")
    return claims


def in_words(verdict_by_name: pd.Series) -> str:
    """Such as "*matched* on A and B; *inconclusive* on C"."""
    parts = []
    for verdict, group in verdict_by_name.groupby(verdict_by_name, sort=False):
        *first, last = group.index
        names = f"{', '.join(first)} and {last}" if first else last
        parts.append(f"*{verdict}* on {names}")
    return "; ".join(parts)
