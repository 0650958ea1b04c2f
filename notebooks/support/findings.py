"""The finding at the top of each problem's notebook, in sentences that are computed from its run."""

import numpy as np
import pandas as pd

from rso.notebook import named
from rso.results.formats import decimal, with_interval
from rso.results.runs import Runs
from rso.results.style import label
from support import against_paper, studies

PHASES = {"train": "in training", "test": "in the test"}


def gains_table(runs: Runs) -> pd.DataFrame:
    """The RSOs' gain over each Bellman operator, for the eye."""
    gains = studies.marked(against_paper.rso_gains(runs.scores, runs.about.sign))
    rows: dict[str, dict[str, str]] = {}
    for (phase, rival), text in zip(gains.index, gains.text, strict=True):
        rows.setdefault(label(rival), {})[PHASES[phase]] = text
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("the RSOs' gain over")


def _gains(runs: Runs) -> list[str]:
    gains = studies.marked(against_paper.rso_gains(runs.scores, runs.about.sign))
    words = {1: "clearly better", -1: "clearly worse", 0: "not clearly different"}
    clauses: dict[str, list[str]] = {}
    for (phase, rival), clear, size in zip(gains.index, gains.clear, gains.shown, strict=True):
        clauses.setdefault(rival, []).append(f"{words[clear]} {PHASES[phase]} (a gain of {size})")
    subjects = ["the robust stochastic operators (RSOs), taken together,", "they"]
    rivals = {"bellman": "Q-learning's usual Bellman operator", "consistent": "the consistent Bellman operator"}
    return [
        f"Against {rivals[rival]}, {subject} are {' and '.join(parts)}."
        for (rival, parts), subject in zip(clauses.items(), subjects, strict=False)
    ]


def _best(runs: Runs) -> str:
    summary, phase = runs.summary(), runs.phase()
    scores, best = with_interval(summary, phase), str((runs.about.sign * summary[phase]).idxmax())
    sentence = f"The best mean score {PHASES[phase]} is that of {named(best)}, {scores[best]}"
    first = runs.methods[0]
    return f"{sentence}." if best == first else f"{sentence}, against {scores[first]} for {named(first)}."


def _agreement(runs: Runs) -> list[str]:
    found = against_paper.agreement(runs.about.problem, runs.scores)
    if found is None:
        return []
    sentences = [f"Our test scores are {found.distance:.1f} from the published ones (root mean square)"]
    if np.isnan(found.noise):
        sentences[0] += "."
    else:
        sentences[0] += f", where the noise between trials alone would give {found.noise:.1f}."
    if not np.isnan(found.correlation):
        sentences.append(f"Over the {len(found.close)} methods, the two correlate {decimal(found.correlation, 2)}.")
    return sentences


def finding(runs: Runs) -> list[str]:
    """Sentences for `rso.notebook.answer_here`. They hold for any choice of methods and sizes."""
    better = "higher" if runs.about.sign > 0 else "lower"
    return [
        f"**Finding** ({runs.about.title}, {runs.budget}).",
        *_gains(runs),
        _best(runs),
        *_agreement(runs),
        f"The score is the {runs.about.unit}, and {better} is better; ± gives a 95% interval over trials.",
    ]
