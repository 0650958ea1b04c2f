"""Comparisons across problems, against cases worked by hand and against SciPy."""

import made_up
import numpy as np
import pytest
import scipy.stats

import rso
from rso.results import stats


def test_a_case_worked_by_hand():
    # Scaled, a has 0, 0.2, 0.4, 0.6 and b has 0.2, 0.6, 0.8, 1. Of the 16 pairs b wins 12 and ties 2.
    returns = made_up.runs({"a": [-10, -8, -6, -4], "b": [-8, -4, -2, 0]})
    # Scaled, a has 0, 0.1, 0.3, 1 and b has 0.5, 0.7, 0.9, 0.9. Of the 16 pairs b wins 12.
    steps = made_up.runs({"b": [150, 130, 110, 110], "a": [200, 190, 170, 100]}, lower_is_better=True)
    summary = rso.aggregate([returns, steps]).summary()
    assert summary.columns.tolist() == [
        *("iqm", "iqm_low", "iqm_high"),
        *("improvement", "improvement_low", "improvement_high"),
    ]
    assert summary.iqm.to_dict() == pytest.approx({"a": (0.1 + 0.2 + 0.3 + 0.4) / 4, "b": (0.6 + 0.7 + 0.8 + 0.9) / 4})
    assert summary.improvement.tolist() == pytest.approx([np.nan, 25 / 32], nan_ok=True)
    other = rso.aggregate({"one": returns, "two": steps}, baseline=" B").summary()
    assert other.improvement.tolist() == pytest.approx([7 / 32, np.nan], nan_ok=True)


def test_intervals_are_those_of_a_plain_stratified_bootstrap_and_repeat():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(3, 1, 15)) + rng.normal([[0], [0.4]], 0.5, (3, 2, 15))  # by problem, method and trial
    experiments = [made_up.runs({"a": a, "b": b}) for a, b in scores]
    summary = rso.aggregate(experiments).summary()
    assert summary.equals(rso.aggregate(experiments).summary())

    scaled = (scores - scores.min((1, 2), keepdims=True)) / np.ptp(scores, (1, 2), keepdims=True)
    drawn = np.take_along_axis(scaled[None], rng.integers(15, size=(5_000, 3, 1, 15)), -1)
    middles = scipy.stats.trim_mean(drawn[:, :, 1].reshape(5_000, -1), 0.25, axis=1)
    chances = (drawn[:, :, 1, :, None] > drawn[:, :, 0, None, :]).mean((1, 2, 3))
    assert summary.iqm["b"] == pytest.approx(scipy.stats.trim_mean(scaled[:, 1].ravel(), 0.25))
    for name, values in {"iqm": middles, "improvement": chances}.items():
        ends = summary.loc["b", [f"{name}_low", f"{name}_high"]].tolist()
        assert ends == pytest.approx(np.quantile(values, [0.025, 0.975]), abs=0.008)


def test_trials_with_one_number_are_resampled_together():
    twins = made_up.runs({"a": [1, 5, 9, 20], "b": [1, 5, 9, 20]})
    assert rso.aggregate(twins).summary().loc["b"].filter(like="improvement").tolist() == [0.5] * 3


def test_a_problem_with_more_trials_counts_no_more():
    assert stats.interquartile_mean([np.zeros(4), np.ones(36)]) == pytest.approx(0.5)


def test_ties_and_single_trials():
    summary = rso.aggregate([made_up.runs({"a": [200], "b": [200]})]).summary()
    assert summary.loc["b", ["iqm", "improvement"]].tolist() == [0.5, 0.5]
    assert summary.filter(regex="low|high").isna().all(axis=None)


def test_without_a_test_training_is_compared():
    untested = made_up.runs({"a": [1, 2], "b": [3, 4]}, settings={"test_episodes": 0}, record={"test": np.nan})
    experiments = [made_up.runs({"a": [1, 2], "b": [3, 4]}), untested]
    assert rso.aggregate(experiments).phase == "train"
    with pytest.raises(ValueError, match="no test score: pass phase='train'"):
        rso.aggregate(experiments, phase="test")


def test_bad_input_is_named():
    runs = made_up.runs({"a": [1, 2], "b": [3, 4]})
    with pytest.raises(ValueError, match="has 'b': keep those that they share"):
        rso.aggregate([runs, runs.select("a")])
    with pytest.raises(ValueError, match="unknown method 'c'"):
        rso.aggregate([runs], baseline="c")
    for wrong in ([], "cart_pole", [runs.scores]):
        with pytest.raises(TypeError, match="list of the results"):
            rso.aggregate(wrong)
