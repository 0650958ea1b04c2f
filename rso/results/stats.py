"""Statistics with the trial as the unit. Episodes of one trial share a table, so they are not independent."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

#: A p-value below this is a clear difference, and an interval misses the truth this often.
SIGNIFICANCE = 0.05
LEVEL, RESAMPLES = 1 - SIGNIFICANCE, 5_000


def mean_interval(values: Any, level: float = LEVEL) -> tuple[Any, Any, Any]:
    """The mean over the first axis and the ends of Student's interval, which are NaN for a single trial."""
    values = np.asarray(values, float)
    count, mean = len(values), values.mean(axis=0)
    spread = values.std(axis=0, ddof=1) if count > 1 else np.nan
    half = stats.t.ppf((1 + level) / 2, count - 1) * spread / np.sqrt(count)
    return mean, mean - half, mean + half


def paired_differences(differences: dict[Any, Any]) -> pd.DataFrame:
    """For each set of trial-by-trial differences: their mean, an interval and a p-value, Holm-corrected together.

    Each interval has the level of its step in Holm's procedure, or of the step at which that stopped,
    so it excludes 0 exactly when the corrected p-value is below 0.05.
    """
    p_values = {}
    for name, values in differences.items():
        count, mean = len(values), abs(np.mean(values))
        error = np.std(values, ddof=1) / np.sqrt(count) if count > 1 else np.nan
        p_values[name] = float(mean == 0) if error == 0 else 2 * stats.t.sf(mean / error, count - 1)
    rows, corrected, comparisons = {}, 0.0, 1
    for rank, name in enumerate(sorted(p_values, key=lambda name: np.nan_to_num(p_values[name], nan=2))):
        if corrected < SIGNIFICANCE:
            comparisons = len(p_values) - rank
        corrected = float(np.clip((len(p_values) - rank) * p_values[name], corrected, 1))
        rows[name] = (*mean_interval(differences[name], 1 - SIGNIFICANCE / comparisons), corrected)
    columns = ["difference", "difference_low", "difference_high", "p"]
    return pd.DataFrame([rows[name] for name in differences], pd.Index(list(differences)), columns, dtype=float)


def probability_of_improvement(scores: Any, baseline: Any, sign: int = 1) -> Any:
    """The chance that a random trial beats a random trial of the baseline, with ties as half (Agarwal et al. 2021).

    Trials are along the last axis. `sign` is −1 if less is better.
    """
    wins = stats.mannwhitneyu(sign * np.asarray(scores), sign * np.asarray(baseline), method="asymptotic", axis=-1)
    return wins.statistic / (np.shape(scores)[-1] * np.shape(baseline)[-1])


def mean_improvement(scores: list[np.ndarray], baseline: list[np.ndarray]) -> Any:
    return np.mean([probability_of_improvement(*pair) for pair in zip(scores, baseline, strict=True)], axis=0)


def interquartile_mean(scores: list[np.ndarray]) -> Any:
    """The mean of the middle half of all trials of all tasks. A task with more trials counts no more than another."""
    pooled, counts = np.concatenate(scores, axis=-1), np.array([task.shape[-1] for task in scores])
    order, cut = pooled.argsort(axis=-1), counts.sum() // 4
    weights = (counts.mean() / counts).repeat(counts)[order]
    kept = np.diff(weights.cumsum(axis=-1).clip(cut, counts.sum() - cut), prepend=cut)
    return np.average(np.take_along_axis(pooled, order, axis=-1), weights=kept, axis=-1)


def stratified(statistic: Callable[[list[np.ndarray]], Any], tasks: list[np.ndarray]) -> tuple[float, float, float]:
    """A statistic of scores by task, and its percentile interval, resampling trials within each task.

    Trials are along the last axis, so the scores in one column of a task's array stay together.
    """
    estimate = float(statistic(tasks))
    if min(task.shape[-1] for task in tasks) < 2:
        return estimate, np.nan, np.nan
    options = {"n_resamples": RESAMPLES, "confidence_level": LEVEL, "method": "percentile", "batch": 1_000}
    result = stats.bootstrap(tasks, lambda *drawn, axis: statistic(list(drawn)), axis=-1, rng=0, **options)
    return estimate, result.confidence_interval.low, result.confidence_interval.high


def summarise(scores: pd.DataFrame, compare: str, sign: int, baseline: str | None = None) -> pd.DataFrame:
    """A row for each method of a frame like `Runs.scores`. Differences are from `baseline`, or the first method."""
    groups = {name: group.set_index("trial") for name, group in scores.groupby("method", sort=False)}
    rows = {}
    for name, group in groups.items():
        rows[name] = {"n": len(group), "diverged": group.diverged.sum()}
        for phase in ("train", "test"):
            rows[name] |= zip((phase, f"{phase}_low", f"{phase}_high"), mean_interval(group[phase]), strict=True)
    others = {name: group[compare] for name, group in groups.items()}
    theirs = others.pop(next(iter(others)) if baseline is None else baseline)
    comparisons = paired_differences({name: np.subtract(*own.align(theirs, "inner")) for name, own in others.items()})
    comparisons["improvement"] = [probability_of_improvement(own, theirs, sign) for own in others.values()]
    return pd.DataFrame.from_dict(rows, orient="index").join(comparisons).rename_axis("method")
