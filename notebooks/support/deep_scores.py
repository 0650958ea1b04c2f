"""The deep agents' scores: the measure that a paper's table is compared by, and the tasks that may be pooled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rso.deep.history import REVISION
from rso.results.runs import Runs

Experiments = Mapping[str, Runs]
PHASES = {"train": "training", "test": "test"}
#: What each measure means, in words that can follow "The measure is".
MEASURES = {
    "best": "each run's best score: in training the peak of its 100-episode mean, and in the test the mean of fresh "
    "episodes of the policy that did best in its evaluations",
    "final": "each run's final score: the mean of its last 100 training episodes, and of its last test",
}


def short(task: str) -> str:
    """A task's name in the paper's tables."""
    return task.partition("-")[0].removesuffix("NoFrameskip")


def is_current(runs: Runs) -> bool:
    return runs.about.revision == REVISION


def budget(runs: Runs) -> str:
    return runs.budget if is_current(runs) else f"{runs.budget}; earlier protocol"


def budgets(experiments: Experiments) -> str:
    """Each budget once, after the tasks that had it."""
    tasks: dict[str, list[str]] = {}
    for task, runs in experiments.items():
        tasks.setdefault(budget(runs), []).append(short(task))
    return ". ".join(f"{', '.join(names)}: {text}" for text, names in tasks.items())


def by_trial(runs: Runs, measure: str, phase: str) -> pd.DataFrame:
    """A row for each trial and a column for each method. The earlier protocol's best scores were biased, so are NaN."""
    column = phase if measure == "final" else f"best_{phase}"
    scores = runs.scores.pivot(index="trial", columns="method", values=column)[runs.methods]
    return scores if measure == "final" or is_current(runs) else scores * np.nan


def early_training(runs: Runs) -> pd.DataFrame:
    """Like `by_trial`, the mean of the training curve over the first half of a run: how fast it learned."""
    means: dict[str, dict[int, float]] = {method: {} for method in runs.methods}
    for trial in runs.trials:
        curve = pd.Series(trial.record["period_scores"])
        means[trial.about.method][trial.about.trial] = curve[: max(1, len(curve) // 2)].mean()
    return pd.DataFrame(means)


@dataclass(frozen=True)
class Pool:
    """Tasks of one budget, whose scores are scaled so that random play is 0 and a published baseline is 1."""

    experiments: Experiments
    #: The published baseline's scores, by task and phase.
    tops: pd.DataFrame
    measure: str

    @classmethod
    def largest(cls, experiments: Experiments, tops: pd.DataFrame, measure: str) -> "Pool":
        """Those with the longest runs of the latest protocol, among the tasks that have a published score."""

        def kind(runs: Runs) -> Any:
            return runs.about.revision, runs.size.length, -len(runs.size.changed), runs.size.changed

        known = {task: runs for task, runs in experiments.items() if short(task) in tops.index}
        chosen = {task: runs for task, runs in known.items() if kind(runs) == max(map(kind, known.values()))}
        return cls(chosen, tops, measure if all(map(is_current, chosen.values())) else "final")

    @property
    def names(self) -> str:
        return ", ".join(map(short, self.experiments))

    def scaled(self, task: str, scores: pd.DataFrame, phase: str) -> pd.DataFrame:
        floor = by_trial(self.experiments[task], "final", phase)["random"].mean()
        return (scores.drop(columns="random") - floor) / (self.tops[phase][short(task)] - floor)

    def by_task(self, phase: str, scale: str | None = None) -> list[pd.DataFrame]:
        """Each task's scaled scores by trial and method, on the phase's own scale or on that of another."""
        scores = {task: by_trial(runs, self.measure, phase) for task, runs in self.experiments.items()}
        return [self.scaled(task, frame, scale or phase) for task, frame in scores.items()]

    def early_by_task(self) -> list[pd.DataFrame]:
        return [self.scaled(task, early_training(runs), "train") for task, runs in self.experiments.items()]


def mean_over_tasks(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """For the trials that every task has."""
    trials = sorted(set.intersection(*(set(frame.index) for frame in frames)))
    return pd.concat([frame.loc[trials] for frame in frames]).groupby(level=0).mean()


def baseline_scores(paper: pd.DataFrame) -> pd.DataFrame:
    return paper.query("method == 'baseline'").pivot(index="task", columns="phase", values="score")
