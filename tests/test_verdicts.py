"""The verdict rules, on made-up results."""

import numpy as np
import pytest

from rso import verdicts
from rso.verdicts import CONTRADICTED, INCONCLUSIVE, NOT_TESTED, REPRODUCED

#: Mean 0 and standard error 1, so that its 95% interval is ±1.98.
NOISE = np.tile([1.0, -1.0], 50) * np.sqrt(99)
BASE = np.full(100, 100.0)


@pytest.mark.parametrize(
    ("mean", "value", "own_interval", "verdict"),
    [
        (103, 100, 0, REPRODUCED),
        (-97, -100, 0, REPRODUCED),
        (103.1, 100, 0, INCONCLUSIVE),
        (106.9, 100, 0, INCONCLUSIVE),
        (107, 100, 0, CONTRADICTED),
        (93, 100, 0, CONTRADICTED),
        (107, 100, 10, REPRODUCED),
    ],
)
def test_a_published_number(mean, value, own_interval, verdict):
    assert verdicts.numbers({"claim": (mean + NOISE, value, own_interval)}).verdict["claim"] == verdict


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


def test_a_single_trial_settles_nothing():
    assert verdicts.numbers({"claim": ([100], 100, 0)}).verdict["claim"] == INCONCLUSIVE
    assert verdicts.comparisons({"claim": ([200], [100])}).verdict["claim"] == INCONCLUSIVE


def test_theorems_budgets_and_chosen_protocols():
    found = verdicts.cases({"true": [True] * 3, "false": [True, False], "untried": []})
    assert found.verdict.tolist() == [REPRODUCED, CONTRADICTED, INCONCLUSIVE]
    assert found.ours["false"] == "holds in 1 of 2 cases"
    assert verdicts.at_budget(found, False).equals(found)
    assert verdicts.at_budget(found, True).verdict.tolist() == [NOT_TESTED] * 3
    assert verdicts.at_budget(found, True, exact=True).verdict.tolist() == [NOT_TESTED, CONTRADICTED, NOT_TESTED]

    other = verdicts.cases({"true": False, "false": True, "untried": False})
    chosen = verdicts.among_protocols(found, [found, found, other])
    assert chosen.verdict.tolist() == ["holds under 2 of 3 protocols", CONTRADICTED, INCONCLUSIVE]
    assert chosen.ours["false"].endswith("assumed protocol; holds under 1 of 3 protocols")
