"""Learning curves, from the records of trials."""

from functools import reduce

import numpy as np
import pandas as pd

from rso.results import stats
from rso.store.trial import Trial

POINTS = 200


def curve(trial: Trial, field: str) -> tuple[np.ndarray, np.ndarray]:
    """The places and the scores of a record's field by period or, if it has none, of its episodes' moving mean."""
    record = trial.record
    if "evaluation_steps" in record:
        return record["evaluation_steps"], record[field]
    if field in record:
        count = len(record[field])
        return np.arange(1, count + 1) * trial.about.settings["steps"] // count, record[field]
    totals, window = np.concatenate([[0], np.cumsum(record["scores"], dtype=float)]), int(record["window"])
    ends = np.unique(np.linspace(window, len(totals) - 1, POINTS).round().astype(int))
    return ends, (totals[ends] - totals[ends - window]) / window


def mean_curve(trials: list[Trial], field: str) -> pd.DataFrame:
    """One method's curve, where all its trials have a point: a continued one has its shorter run's evaluations."""
    about, curves = trials[0].about, [curve(trial, field) for trial in trials]
    shared = reduce(np.intersect1d, {places.tobytes(): places for places, _ in curves}.values())
    score, low, high = stats.mean_interval([scores[np.searchsorted(places, shared)] for places, scores in curves])
    axis = "step" if about.settings["steps"] else "episode"
    return pd.DataFrame(
        {"method": about.method, axis: shared, "score": score, "low": low, "high": high, "n": len(trials)}
    )
