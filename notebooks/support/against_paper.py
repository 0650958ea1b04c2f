"""One problem's scores against what Lu et al. (2019) say of it. `scores` is a frame like `Runs.scores`."""

import pandas as pd

from rso import verdicts
from rso.methods import PAPER_METHODS
from rso.results import published, stats
from rso.tabular.presets import PAPER_TRIALS

RIVALS, RSOS = PAPER_METHODS[:2], PAPER_METHODS[2:]


def rso_pairs(scores: pd.DataFrame) -> dict[tuple[str, str], tuple[pd.Series, pd.Series]]:
    """For each phase and each of the two Bellman operators: the RSOs' mean score and that operator's, by trial.

    A pair is left out if the run lacks its phase, its rival or all of the RSOs.
    """
    pairs = {}
    for phase in ("train", "test"):
        wide = scores.pivot(index="trial", columns="method", values=phase).dropna(axis="columns")
        rsos = wide.columns.intersection(RSOS)
        for rival in RIVALS:
            if len(rsos) and rival in wide:
                pairs[phase, rival] = wide[rsos].mean(axis="columns"), wide[rival]
    return pairs


def rso_gains(scores: pd.DataFrame, sign: int) -> pd.DataFrame:
    """`stats.paired_differences` of `rso_pairs`, corrected together. A gain is above 0 where the RSOs are better."""
    return stats.paired_differences({key: sign * (ours - rival) for key, (ours, rival) in rso_pairs(scores).items()})


def figure_2b(problem: str, scores: pd.DataFrame) -> tuple[dict[str, pd.Series], dict[str, tuple[float, float]]]:
    """For the methods that both have: our test scores by trial, and the published score with its half-width."""
    table = published.table("lu2019_figure2b")
    ours = {str(method): group.test for method, group in scores.dropna(subset="test").groupby("method", sort=False)}
    rows = table[(table.problem == problem) & table.method.isin(ours)]
    half_widths = rows.test_score.abs() * rows.ci95_percent / 100
    theirs = dict(zip(rows.method, zip(rows.test_score, half_widths, strict=True), strict=True))
    return {method: ours[method] for method in theirs}, theirs


def agreement(problem: str, scores: pd.DataFrame) -> verdicts.Agreement | None:
    """The distance from and correlation with the published test scores, or None if there are none to compare."""
    ours, theirs = figure_2b(problem, scores)
    return verdicts.agreement(ours, theirs, PAPER_TRIALS) if theirs else None
