"""What the text of Shani et al. (2019) claims of its deep agents, judged on the mean scaled score over the tasks."""

import pandas as pd

from rso import verdicts
from rso.results.formats import decimal
from rso.results.style import label
from support.deep_scores import PHASES, Experiments, Pool, budget, by_trial, is_current, mean_over_tasks, short

CONSCIOUS = ("expected", "surrogate")
#: What each verdict says of a claim that the conscious agents score more.
MEANINGS = {
    verdicts.MATCHED: "we see the gain too, on a newer simulator",
    verdicts.NOT_MATCHED: "on our newer simulator, at least one of the two agents gains next to nothing, or loses",
    verdicts.INCONCLUSIVE: "our trials don't tell whether both agents gain",
    verdicts.NOT_TESTED: "a verdict needs all of the paper's tasks, at its size and with its settings",
}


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


def in_words(verdict: str) -> str:
    return f"*{verdict}* ({MEANINGS[verdict]})"


def by_phase(in_training: str, in_test: str) -> str:
    """A sentence with a claim's two verdicts."""
    if in_training == in_test:
        return f"In training and in the test, that claim is {in_words(in_test)}."
    return f"In training that claim is {in_words(in_training)}. In the test it is {in_words(in_test)}."


def on_minatar(experiments: Experiments) -> list[str]:
    """The paragraphs of the Atari notebook's finding that are about MinAtar."""
    if not experiments:
        return []
    sentences = [
        "\n\nWe also trained on MinAtar, a miniature of the same games. It is not in the paper, so it settles none of",
        "its claims. The baseline is plain DDQN, and RSO U[0,2) is DDQN with the operator of Lu, Squillante and Wu",
        "(2019). These are the final training scores, where higher is better.\n",
    ]
    for task, runs in experiments.items():
        means = ", ".join(f"{label(method)} {decimal(mean)}" for method, mean in runs.summary().train.items())
        sentences.append(f"\n- **{short(task)}** ({budget(runs)}): {means}.")
        if runs.size.length < 2 * runs.about.settings["epsilon_steps"]:
            sentences.append("For most of these steps ε is still high, and then Surrogate may get stuck on one action.")
    if not all(map(is_current, experiments.values())):
        sentences.append("\n\n*Earlier protocol* marks runs that an older version of our agents recorded.")
    return sentences
