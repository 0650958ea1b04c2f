"""The verdicts and tables on the deep agents, from made-up results of the papers' size whose truth is known."""

import numpy as np
import pytest

from rso.deep.history import REVISION
from rso.results import published
from rso.results.runs import Runs
from rso.store.trial import Description, Trial
from support import deep_claims, deep_scores, deep_tables

MUJOCO, ATARI = published.table("shani2019_table2_mujoco"), published.table("shani2019_table1_atari")


def made_up(task, score, steps=2_000_000, trials=10, revision=REVISION, changed=()):
    """`score(phase, method)` is the true best score, and the final one is minus that: the measures disagree."""
    rng, made = np.random.default_rng(list(task.encode())), []
    for method in ("baseline", "expected", "surrogate", "random"):
        for number in range(trials):
            best = {
                phase: 0 if method == "random" else score(phase, method) * rng.normal(1, 0.03)
                for phase in ("train", "test")
            }
            record = {"train": -best["train"], "test": -best["test"], "steps": steps, "diverged_at": -1}
            record |= {"best_train": best["train"], "best_test": best["test"]}
            record["period_scores"] = np.linspace(0, best["train"], 100)
            about = Description(
                problem=task,
                title=task,
                learner="ddpg",
                settings={"steps": steps},
                method=method,
                trial=number,
                paper_size={"steps": 2_000_000, "trials": 10},
                revision=revision,
                changed=list(changed),
            )
            made.append(Trial(about, record, {}))
    return Runs(made)


def suite(paper=MUJOCO, factors=None, **size):
    """The paper's own table, or its baseline's scores times a factor for each method."""
    table = paper.set_index(["task", "phase", "method"]).score

    def scores(task):
        if factors:
            return lambda phase, method: table[task, phase, "baseline"] * factors[method]
        return lambda phase, method: table[task, phase, method]

    return {f"{task}-v5": made_up(f"{task}-v5", scores(task), **size) for task in paper.task.unique()}


def verdicts(experiments, paper=MUJOCO, judge=deep_claims.mujoco):
    pool = deep_scores.Pool.largest(experiments, deep_scores.baseline_scores(paper), "best")
    return judge(pool, paper).verdict.tolist()


def test_the_papers_own_tables_match_its_claims():
    assert verdicts(suite()) == ["matched"] * 6
    assert (
        verdicts(suite(ATARI, {"baseline": 1, "expected": 1, "surrogate": 1}), ATARI, deep_claims.atari)[2]
        == "not matched"
    )
    assert verdicts(suite(ATARI), ATARI, deep_claims.atari)[1:] == ["matched"] * 2


@pytest.mark.parametrize(
    ("expected", "surrogate", "leads", "surrogate_is_best"),
    [
        (1.2, 1.1, "matched", "not matched"),
        (0.8, 1.2, "not matched", "matched"),
        (1.2, 0.8, "not matched", "not matched"),
    ],
)
def test_each_comparison_follows_the_scores(expected, surrogate, leads, surrogate_is_best):
    factors = {"baseline": 1, "expected": expected, "surrogate": surrogate}
    assert verdicts(suite(factors=factors)) == [leads] * 3 + [surrogate_is_best, "matched", "not matched"]
    assert verdicts(suite(ATARI, factors), ATARI, deep_claims.atari)[0] == leads


def test_noise_that_helps_is_not_matched():
    noisy = {task: made_up(task, lambda phase, method: 900 if phase == "test" else 1_000) for task in suite()}
    assert verdicts(noisy)[4] == "not matched"


@pytest.mark.parametrize("size", [{"steps": 200_000}, {"trials": 9}, {"revision": 1}, {"changed": ["sigma"]}])
def test_one_task_short_of_the_papers_protocol_leaves_every_claim_untested(size):
    experiments = suite() | {"Ant-v5": suite(**size)["Ant-v5"]}
    assert set(verdicts(experiments)) == {"not tested at this budget"}
    pool = deep_scores.Pool.largest(experiments, deep_scores.baseline_scores(MUJOCO), "best")
    assert ("Ant-v5" in pool.experiments) == ("trials" in size)


@pytest.mark.parametrize("measure", ["best", "final"])
def test_a_gain_is_the_difference_of_the_scores_beside_it(measure):
    experiments = suite() | {"Swimmer-v5": made_up("Swimmer-v5", lambda phase, method: len(method))}
    shown, data = deep_tables.beside_paper(experiments, MUJOCO, measure)
    scores = data.set_index(["task", "phase", "method"])
    gains = (scores[measure] - scores[measure].xs("baseline", level="method")).reindex(scores.index)
    np.testing.assert_allclose(scores.difference.dropna(), gains[scores.difference.notna()])
    assert scores.difference.count() == 7 * 2 * 2 and f"gain, {measure}" in shown
    assert set(shown.xs("Swimmer")["published, full budget"]) == {""}
