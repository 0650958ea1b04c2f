import numpy as np
import pandas as pd
import pytest
import scipy.stats

import rso
from rso.results import stats


def test_interval_worked_by_hand():
    assert stats.mean_interval([1, 2, 3]) == pytest.approx((2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4)
    assert np.isnan(stats.mean_interval([1])[1])


def test_holm_multiplies_ordered_p_values_and_intervals_agree_with_them():
    rng = np.random.default_rng(0)
    for _ in range(100):
        differences = dict(enumerate(rng.normal(rng.uniform(0, 1.5, (4, 1)), 1, (4, 10))))
        raw = np.array([scipy.stats.ttest_1samp(values, 0).pvalue for values in differences.values()])
        table = stats.paired_differences(differences)
        expected = np.minimum(1, np.maximum.accumulate(np.sort(raw) * [4, 3, 2, 1]))
        np.testing.assert_allclose(table.p.to_numpy()[raw.argsort()], expected)
        assert ((table.p < 0.05) == (table.difference_low * table.difference_high > 0)).all()


def test_identical_scores_are_no_difference():
    assert stats.paired_differences({"same": np.zeros(5), "shifted": np.ones(5)}).p.tolist() == [1, 0]


def test_probability_of_improvement_counts_ties_as_half():
    assert stats.probability_of_improvement([1, 3], [1, 2]) == 2.5 / 4
    assert stats.probability_of_improvement([1, 3], [1, 2], sign=-1) == 1.5 / 4


def test_differences_are_paired_by_trial():
    scores = pd.DataFrame({"method": list("aaabbb"), "trial": [0, 1, 2, 2, 1, 0], "test": [0, 10, 20, 21, 11, 1]})
    row = stats.summarise(scores.assign(train=0, diverged=False), "test", 1).loc["b"]
    assert (row.difference_low, row.difference_high) == (1, 1)


def test_curves_are_moving_means_that_end_at_the_train_score():
    runs = rso.run("cart_pole", "bellman", trials=3, episodes=90)
    episodes = pd.DataFrame([trial.record["scores"] for trial in runs.trials]).T
    np.testing.assert_allclose(runs.curves.score, episodes.rolling(30).mean().mean(axis=1).dropna())
    assert runs.curves.score.iloc[-1] == pytest.approx(runs.scores.train.mean())


def test_interquartile_mean_and_stratified_interval():
    assert stats.interquartile_mean([np.array([-100, 1, 2, 3]), np.array([4, 0, 5, 100])]) == 2.5
    # Tasks differ but trials don't, so resampling within tasks changes nothing.
    assert stats.stratified(stats.interquartile_mean, [np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)
    scores, baseline = [np.array([1, 3]), np.array([5, 6])], [np.array([1, 2]), np.array([0, 0])]
    assert stats.mean_improvement(scores, baseline) == (2.5 / 4 + 1) / 2
