"""Every episode of some trials, as one tidy frame."""

import numpy as np
import pandas as pd

from rso.store.trial import Trial

#: For each phase, the fields of a record that hold its episodes' scores and endings.
FIELDS = {"train": ("scores", "endings"), "test": ("test_scores", "test_endings")}


def tidy(trials: list[Trial], methods: list[str]) -> pd.DataFrame:
    """There may be tens of millions of rows, so text is categorical and each column is written just once."""
    about = trials[0].about
    if not any("scores" in trial.record for trial in trials):
        why = "random play and runs in format 1 keep" if about.deep else "a tabular run with steps=... keeps"
        raise ValueError(f"{why} no training episodes: `curves` has their means, and `scores` each trial's result")
    parts = [
        (trial, phase, trial.record[scores], trial.record.get(endings, []))
        for trial in trials
        for phase, (scores, endings) in enumerate(FIELDS.values())
        if scores in trial.record
    ]
    counts = [len(scores) for _, _, scores, _ in parts]

    def named(codes: list[int], names: list[str]) -> pd.Categorical:
        small = pd.Categorical.from_codes(codes, pd.Index(names))
        return pd.Categorical.from_codes(small.codes.repeat(counts), dtype=small.dtype, validate=False)

    numbers = np.arange(1, max(counts) + 1, dtype=np.int32)
    if about.deep:
        ending_codes = np.full(sum(counts), -1, np.int8)  # pandas' code for a missing value
    else:
        ending_codes = np.concatenate([endings for _, _, _, endings in parts], dtype=np.int8)
    columns = {
        "method": named([methods.index(trial.about.method) for trial, *_ in parts], methods),
        "trial": np.array([trial.about.trial for trial, *_ in parts], np.int32).repeat(counts),
        "phase": named([phase for _, phase, _, _ in parts], list(FIELDS)),
        "episode": np.concatenate([numbers[:count] for count in counts]),
        "score": np.concatenate([scores for _, _, scores, _ in parts], dtype=float),
        "ending": pd.Categorical.from_codes(ending_codes, pd.Index(about.endings)),
    }
    return pd.DataFrame(columns, copy=False)
