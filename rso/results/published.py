"""The papers' own numbers. data/published/README.md gives their sources."""

import pandas as pd

from rso.store.paths import PUBLISHED
from rso.store.trial import Description


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{name}.csv")


def test_scores(problem: str) -> pd.Series:
    """Figure 2b of Lu et al. (2019), by method. It is empty for a problem that the figure lacks."""
    scores = table("lu2019_figure2b")
    return scores[scores.problem == problem].set_index("method").test_score


def beside(about: Description) -> pd.Series:
    """`test_scores`, if the run is of the paper's problem under the paper's settings. Either simulator will do."""
    comparable = about.paper_size and set(about.changed) <= {"simulator", "window"}
    return test_scores(about.problem if comparable else "")


def places(problem: str, phase: str) -> pd.Series:
    """The methods that the text of Lu et al. calls "best" or puts "next", for Tables 1 and 2 and Figure 2b."""
    named = table("lu2019_rankings")
    return named[(named.problem == problem) & (named.phase == phase)].set_index("method").place
