"""The verdict rules, the first paper's comparisons and their numbers of trials, on made-up results."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import rso
from rso import notebook, verdicts
from rso.export import Output
from rso.results.budget import Budget
from rso.tabular.presets import PRESETS
from rso.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_TESTED, REPRODUCED, Theorem
from support import fresh, lu_comparisons, trial_counts

#: Mean 0 and standard error 1, so that its 95% interval is ±1.98.
NOISE = np.tile([1.0, -1.0], 50) * np.sqrt(99)
BASE = np.full(100, 100.0)


@pytest.mark.parametrize(
    ("gain", "verdict", "if_denied"),
    [
        (2 + NOISE, REPRODUCED, CONTRADICTED),
        (1.9 + NOISE, INCONCLUSIVE, INCONCLUSIVE),
        (-2 + NOISE, CONTRADICTED, REPRODUCED),
        (NOISE / 2, CONTRADICTED, REPRODUCED),
        (NOISE / 1.9, INCONCLUSIVE, INCONCLUSIVE),
        (0 * NOISE, CONTRADICTED, REPRODUCED),
    ],
)
def test_a_beats_b(gain, verdict, if_denied):
    assert verdicts.comparisons({"claim": (BASE + gain, BASE)}).verdict["claim"] == verdict
    assert verdicts.comparisons({"claim": (BASE - gain, BASE)}, sign=-1).verdict["claim"] == verdict
    assert verdicts.comparisons({"claim": (BASE + gain, BASE)}, denied=["claim"]).verdict["claim"] == if_denied


def test_a_table_is_corrected_together_and_a_claim_of_parts_gets_the_worst():
    barely, clearly = (BASE + 2 + NOISE, BASE), (BASE + 9 + NOISE, BASE)
    assert verdicts.comparisons({"one": barely, "two": barely}).verdict.tolist() == [INCONCLUSIVE] * 2
    found = verdicts.comparisons(
        {"all": {"a": clearly, "b": clearly}, "not all": {"a": clearly, "over b": clearly[::-1]}}
    )
    assert found.verdict.tolist() == [REPRODUCED, CONTRADICTED]
    assert found.ours["not all"].startswith("gain −9.0 (")
    assert found.ours["not all"].endswith("n = 100, over b")


def test_a_denial_fails_if_any_of_its_parts_shows_a_gain():
    parts = {"none": (BASE, BASE), "gain": (BASE + 9 + NOISE, BASE)}
    found = verdicts.comparisons({"claim": parts}, denied=["claim"])
    assert found.verdict["claim"] == CONTRADICTED
    assert found.ours["claim"].endswith(", gain")


def table(ours, published, half_width=0, noise=NOISE):
    cells = "abcd"
    return (
        {cell: mean + noise for cell, mean in zip(cells, ours, strict=True)},
        {cell: (value, half_width) for cell, value in zip(cells, published, strict=True)},
    )


def test_the_agreement_of_two_tables_worked_by_hand():
    """The misses are 1, −1, 1, −1, and each sample's standard error is 1. A χ² with 4 degrees has its 95% at 9.488."""
    found = verdicts.agreement(*table([16, 24, 36, 44], [15, 25, 35, 45]))
    assert (found.distance, found.noise) == pytest.approx((1, np.sqrt(2)))
    assert found.noise_limit == pytest.approx(np.sqrt(2 * 9.488 / 4), abs=1e-3)
    assert found.correlation == pytest.approx(480 / np.sqrt(464 * 500))
    assert found.close == {"a": False, "b": True, "c": True, "d": True}
    assert verdicts.score_table("claim", *table([16, 24, 36, 44], [15, 25, 35, 45])).ours["claim"] == (
        "distance 1.0, where noise alone gives 1.4; correlation 1.00; 3 of 4 scores within 5%"
    )


def test_a_published_number_is_as_noisy_as_its_interval_or_its_trials_imply():
    same = [10, 20, 30, 40]
    assert verdicts.agreement(*table(same, same, half_width=3 * 1.96)).noise == pytest.approx(np.sqrt(1 + 9), abs=1e-3)
    assert verdicts.agreement(*table(same, same), published_trials=25).noise == pytest.approx(np.sqrt(1 + 4))


def test_noise_alone_passes_its_limit_one_time_in_twenty():
    rng, spreads, passed = np.random.default_rng(0), np.linspace(1, 4, 11), []
    for _ in range(1_000):
        ours, theirs = rng.normal(0, spreads[:, None], (2, 11, 50))
        found = verdicts.agreement(dict(enumerate(ours)), {cell: (theirs[cell].mean(), 0) for cell in range(11)})
        passed.append(found.distance > found.noise_limit)
    assert 0.03 < np.mean(passed) < 0.08


@pytest.mark.parametrize(
    ("ours", "published", "verdict"),
    [
        ([12.1, 22.1, 32.1, 42.1], [10, 20, 30, 40], REPRODUCED),  # the limit is 2.18
        ([12.2, 22.2, 32.2, 42.2], [10, 20, 30, 40], CONTRADICTED),
        ([1019, 1029, 1039, 1049], [1010, 1020, 1030, 1040], REPRODUCED),  # beyond the noise, but within 1%
        ([101, 100, 101, 100], [100, 101, 100, 101], INCONCLUSIVE),  # near, but in another order
        ([103, 102, 101, 100], [100, 101, 102, 103], CONTRADICTED),  # though each is within 5%
        ([100, 100, 100, 100], [100, 101, 100, 101], INCONCLUSIVE),
    ],
)
def test_a_table_of_scores(ours, published, verdict):
    assert verdicts.score_table("claim", *table(ours, published)).verdict["claim"] == verdict


def test_a_single_trial_settles_nothing():
    for ours in ([10, 20, 30, 40], [90, 20, 30, 40]):
        found = verdicts.score_table("claim", *table(ours, [10, 20, 30, 40], noise=np.zeros(1)))
        assert found.verdict["claim"] == INCONCLUSIVE
        assert "nan" not in found.ours["claim"]
    assert verdicts.comparisons({"claim": ([200], [100])}).verdict["claim"] == INCONCLUSIVE


CASES = verdicts.cases({"true": [True] * 3, "false": [True, False], "untried": []})
THEOREMS = verdicts.theorems(
    {
        "sound": Theorem([True] * 3),
        "mended": Theorem([True, False, False], "Only for γ < 1.", [True] * 2),
        "badly mended": Theorem(False, "Only for γ < 1", [True, False]),
        "slip": Theorem(False, "With 2 for ½", True, misprint=True),
    }
)


def test_a_theorem_is_judged_as_stated_and_as_repaired():
    assert THEOREMS.to_numpy().tolist() == [
        ["holds in 3 of 3 cases", "holds", ""],
        ["fails in 2 of 3 cases", "counter-example", "Only for γ < 1 (holds in 2 of 2 cases)"],
        ["fails in 1 of 1 case", "counter-example", "Only for γ < 1 (fails in 1 of 2 cases)"],
        ["fails in 1 of 1 case", "misprint", "With 2 for ½ (holds in 1 of 1 case)"],
    ]


def test_only_an_exact_refutation_stands_below_the_papers_budget():
    assert CASES.verdict.tolist() == [REPRODUCED, CONTRADICTED, INCONCLUSIVE]
    assert verdicts.at_budget(CASES, False).equals(CASES)
    assert verdicts.at_budget(CASES, True).verdict.tolist() == [NOT_TESTED] * 3
    assert verdicts.at_budget(CASES, True, exact=True).verdict.tolist() == [NOT_TESTED, CONTRADICTED, NOT_TESTED]
    assert verdicts.at_budget(THEOREMS, True, exact=True).verdict.tolist() == [NOT_TESTED, *THEOREMS.verdict.iloc[1:]]
    repaired = verdicts.at_budget(THEOREMS, np.array([True, True, False, False])).repaired
    assert repaired.str.endswith(NOT_TESTED).tolist() == [False, True, False, False]


def test_an_assumption_neither_reproduces_nor_contradicts():
    assert verdicts.assumed(CASES).verdict.tolist() == ["matched", "not matched", INCONCLUSIVE]
    assert verdicts.assumed(verdicts.at_budget(CASES, True)).verdict.tolist() == [NOT_TESTED] * 3
    other = verdicts.cases({"untried": False, "false": True, "true": False})
    assert verdicts.assumed(CASES, [CASES, CASES, other], "layout").ours.tolist() == [
        "holds in 3 of 3 cases; assumed layout; seen under 2 of the 3 that we tried",
        "fails in 1 of 2 cases; assumed layout; seen under 1 of the 3 that we tried",
        "no case was tried; assumed layout; seen under 0 of the 3 that we tried",
    ]


def test_stating_claims_of_two_kinds_leaves_no_gaps(monkeypatch):
    shown = []
    monkeypatch.setattr(notebook, "display", lambda table, metadata: shown.extend([table.data, metadata["claims"]]))
    notebook.state(CASES, THEOREMS)
    assert "as repaired" in shown[0]
    assert "NaN" not in shown[0]
    assert shown[1][0] == {"claim": "true", "ours": "holds in 3 of 3 cases", "verdict": REPRODUCED, "repaired": ""}


def made_up_scores(**leads):
    """Every method scores 100 in both phases, less its lead. Only the RSOs are noisy."""
    frames = []
    for method in rso.PAPER_METHODS:
        score = BASE - leads.get(method, 0) + (0 if method in ("bellman", "consistent") else NOISE)
        frames.append(pd.DataFrame({"method": method, "trial": range(100), "train": score, "test": score}))
    return pd.concat(frames)


def test_many_of_the_rsos_means_those_that_the_text_names():
    acrobot = lu_comparisons.by_problem(lu_comparisons.COMPARISONS)["acrobot"]
    scores = made_up_scores(pareto_2=9, alternating=9, uniform_0_1=9, constant_1=-72)
    assert lu_comparisons.judge(acrobot, scores, sign=-1).verdict.tolist() == [CONTRADICTED, REPRODUCED]
    gains = lu_comparisons.gains(acrobot, scores, sign=-1)
    assert gains.difference.tolist() == pytest.approx([(27 - 72) / 9] * 2 + [9] * 2)
    assert gains.spread.tolist() == pytest.approx([10] * 4)
    needed = lu_comparisons.methods_for(acrobot[1:])
    assert needed == ["bellman", "consistent", "uniform_0_1", "alternating", "pareto_2"]


@pytest.mark.parametrize(
    ("problem", "verdict"),
    [
        ("mountain_car", CONTRADICTED),
        ("cart_pole", "not matched"),
        ("acrobot", "not matched"),
        ("lunar_lander", "not matched"),
    ],
)
def test_only_a_known_protocol_can_contradict_the_first_paper(problem, verdict):
    runs = SimpleNamespace(
        size=Budget(50, 1, "episodes", assumed=PRESETS[problem].assumed), about=SimpleNamespace(problem=problem)
    )
    own = lu_comparisons.by_problem(lu_comparisons.COMPARISONS)[problem]
    found = lu_comparisons.judge(own, made_up_scores(consistent=-9), sign=1)
    assert set(lu_comparisons.qualified(found, runs).verdict) == {verdict}


def test_the_wanted_trials_detect_a_gain_of_one_percent_nine_times_in_ten():
    assert trial_counts.wanted(10, -100, comparisons=1) == 1_051  # the textbook's 10.51 (s / δ)²
    trials = trial_counts.wanted(6, 200, comparisons=4)
    gains = np.random.default_rng(0).normal(2, 6, (4_000, trials))
    assert (scipy.stats.ttest_1samp(gains, 0, axis=1).pvalue < 0.05 / 4).mean() == pytest.approx(0.9, abs=0.02)


def test_a_budget_is_shared_and_what_a_cheap_problem_leaves_goes_to_the_others():
    wanted, prices = pd.Series({"a": 1_000, "cheap": 10, "b": 1_000}), pd.Series({"a": 2, "cheap": 1, "b": 5})
    assert trial_counts.allowed(wanted, prices, 110).to_dict() == {"a": 25, "cheap": 10, "b": 10}
    assert trial_counts.allowed(wanted, prices, 10_000).equals(wanted)


def test_a_notebook_reads_fresh_results_before_committed_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(fresh, "RESULTS", tmp_path)
    out = Output(tmp_path / "build")
    with pytest.raises(ValueError, match="run `make other` first"):
        fresh.results_of("other", "scores", out)
    (tmp_path / "other-scores.csv").write_text("score\n1\n")
    assert fresh.results_of("other", "scores", out).score.tolist() == [1]
    out.numbers("other-scores", pd.DataFrame({"score": [2]}))
    assert fresh.results_of("other", "scores", out).score.tolist() == [2]
