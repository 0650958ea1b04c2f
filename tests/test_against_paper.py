"""Our scores against the first paper's, and the measure that chooses the assumed protocols, on made-up scores."""

import numpy as np
import pandas as pd
import pytest

import rso
from rso.results import published
from rso.store.paths import RESULTS
from rso.tabular.presets import PRESETS
from support import against_paper, closeness
from support.candidates import CANDIDATES

METHODS = list(rso.PAPER_METHODS)


def scores(train, test):
    rows = [
        {"method": method, "trial": trial, "train": value, "test": test[method][trial]}
        for method, values in train.items()
        for trial, value in enumerate(values)
    ]
    return pd.DataFrame(rows)


def test_the_gain_is_the_mean_of_the_rsos_less_the_rival():
    train = {"bellman": [10, 20], "constant_1": [4, 10], "pareto_2": [8, 18], "sarsa": [0, 0]}
    untested = {method: [np.nan, np.nan] for method in train}
    gains = against_paper.rso_gains(scores(train, untested), sign=-1)
    assert gains.difference.to_dict() == {("train", "bellman"): 5}


def test_shifted_published_scores_are_that_far_away_and_correlate_fully():
    shifted = {method: [score + 2, score + 4] for method, score in published.test_scores("lunar_lander").items()}
    found = against_paper.agreement("lunar_lander", scores(shifted, shifted))
    assert (found.distance, found.correlation) == pytest.approx((3, 1))
    assert against_paper.figure_2b("lunar_lander", scores(shifted, shifted))[1]["bellman"] == pytest.approx(
        (-231, 2.1252)
    )
    assert against_paper.agreement("cart_pole", scores(shifted, shifted)) is None


def pilot(train, test, lowest, highest):
    """Two equal trials on Acrobot, in which every method's curve falls from `highest` to `lowest`."""
    curves = np.broadcast_to([highest, lowest], (2, len(METHODS), 2))
    return closeness.Pilot("acrobot", -1, np.tile(train, (2, 1)), np.tile(test, (2, 1)), curves)


def test_the_measure_is_0_for_the_paper_and_worked_by_hand_for_a_learner_that_never_learns():
    tests = published.test_scores("acrobot")[METHODS].to_numpy()
    train = pd.Series(170, METHODS)
    train[["bellman", "consistent"]], train[["constant_1", "beta_2_7"]] = 200, 140
    pilots = {
        "flat": pilot([200] * 11, [200] * 11, 200, 200),
        "backwards": pilot(-train, 2 * tests.mean() - tests, 140, 200),
        "the paper": pilot(train, tests, 140, 200),
    }
    table = closeness.ranking(pilots)
    parts = ["training figure", "training order", "test scores", "test order"]
    flat = [0.5**0.5, 0.5, np.hypot(200 - tests.mean(), tests.std()) / 60, 0.5]
    assert table.index[0] == "the paper"
    assert table.loc["the paper"].tolist() == pytest.approx([0, 0, 0, 0, 0, 1])
    assert table.loc["flat", ["miss", *parts]].tolist() == pytest.approx([np.mean(flat), *flat])
    assert table.loc["backwards", ["training order", "test order"]].tolist() == pytest.approx([1, 1])
    assert len(closeness.stated_pairs("acrobot")) == 2 * 9 + 7 * 2


@pytest.mark.parametrize("problem", CANDIDATES)
def test_no_two_candidates_share_a_training(problem):
    trainings = [
        PRESETS[problem].settings.changed(**settings | {"test_policy": "greedy"})
        for settings in CANDIDATES[problem].values()
    ]
    assert all(trainings.count(training) == 1 for training in trainings)


@pytest.mark.parametrize("problem", CANDIDATES)
def test_the_preset_is_the_candidate_that_the_recorded_pilot_chose(problem):
    preset = PRESETS[problem]
    trainings, tests = (
        pd.read_csv(RESULTS / "tables" / f"protocols-{name}.csv", index_col=[0, 1]).loc[preset.title]
        for name in ("second-round", "tests")
    )
    chosen = CANDIDATES[problem][trainings.miss.idxmin()]
    if tests["share closest"]["exploring"] >= 0.95:
        chosen = chosen | {"test_policy": "exploring"}
    assert preset.settings.changed(**chosen) == preset.settings
