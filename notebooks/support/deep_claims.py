"""What the text of Shani et al. (2019) claims of its deep agents, judged on the mean scaled score over the tasks."""

import pandas as pd

from rso import verdicts
from rso.results.style import label
from support.deep_scores import PHASES, Pool, by_trial, is_current, mean_over_tasks, short

CONSCIOUS = ("expected", "surrogate")


def over_baseline(scores: pd.DataFrame, suffix: str = "") -> dict[str, tuple[pd.Series, pd.Series]]:
    return {label(method) + suffix: (scores[method], scores.baseline) for method in CONSCIOUS}


def test_over_training(pool: Pool) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Both phases are put on one scale, that of training."""
    train, test = (mean_over_tasks(pool.by_task(phase, scale="train")) for phase in PHASES)
    return {label(method): (test[method], train[method]) for method in CONSCIOUS}


def table_claim(name: str, pool: Pool, paper: pd.DataFrame) -> pd.DataFrame:
    ours, published = {}, {}
    for task, runs in pool.experiments.items():
        scores = {phase: by_trial(runs, pool.measure, phase) for phase in PHASES}
        for row in paper[paper.task == short(task)].to_dict("records"):
            cell = f"{task} {row['phase']} {row['method']}"
            ours[cell], published[cell] = scores[row["phase"]][row["method"]], (row["score"], row["plus_minus"])
    return verdicts.score_table(name, ours, published)


def judged(claims: pd.DataFrame, pool: Pool, what: str) -> pd.DataFrame:
    """A claim about the suite needs all its tasks, at the paper's size and under its settings."""
    experiments = pool.experiments.values()
    whole = len(experiments) == len(pool.tops)
    full = all(is_current(runs) and not runs.size.reduced and not runs.size.changed for runs in experiments)
    length = max(runs.size.length for runs in experiments)
    evidence = f"; {pool.measure} scores on {len(experiments)} of {len(pool.tops)} tasks, after {length:,} steps"
    claims = verdicts.assumed(claims.assign(ours=claims.ours + evidence), what=what)
    return verdicts.at_budget(claims, reduced=not (whole and full))


def mujoco(pool: Pool, paper: pd.DataFrame) -> pd.DataFrame:
    train, test = (mean_over_tasks(pool.by_task(phase)) for phase in PHASES)
    comparisons = {
        "Both conscious agents score more than DDPG in training": over_baseline(train),
        "Both conscious agents score more than DDPG in the test": over_baseline(test),
        "Both conscious agents learn faster than DDPG": over_baseline(mean_over_tasks(pool.early_by_task())),
        "Surrogate is better than Expected": {
            "in training": (train.surrogate, train.expected),
            "in the test": (test.surrogate, test.expected),
        },
        "The conscious agents do better once their noise is dropped": test_over_training(pool),
    }
    claims = pd.concat([verdicts.comparisons(comparisons), table_claim("The scores are those of Table 2", pool, paper)])
    claims = judged(claims, pool, "simulator version")
    return claims.assign(topic="DDPG on MuJoCo", where="Shani, section 6.3", link="Table 2")


def atari(pool: Pool, paper: pd.DataFrame) -> pd.DataFrame:
    train, test = (mean_over_tasks(pool.by_task(phase)) for phase in PHASES)
    leads = over_baseline(train, " in training") | over_baseline(test, " in the test")
    comparisons = {
        "Both conscious agents score more than DDQN, in training and in the test": leads,
        "The conscious agents do better once they explore less, in the test": test_over_training(pool),
    }
    claims = pd.concat([verdicts.comparisons(comparisons), table_claim("The scores are those of Table 1", pool, paper)])
    claims = judged(claims, pool, "number of seeds and simulator version")
    return claims.assign(topic="DDQN on Atari", where="Shani, section 6.2", link="Table 1")
