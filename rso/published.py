"""The papers' own numbers. data/published/README.md gives their sources."""

import pandas as pd

from rso.paths import PUBLISHED


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{name}.csv")


def test_scores(problem: str) -> pd.Series:
    """Figure 2b of Lu et al. (2019), by method. It is empty for a problem that the figure lacks."""
    scores = table("lu2019_figure2b")
    return scores[scores.problem == problem].set_index("method").test_score
