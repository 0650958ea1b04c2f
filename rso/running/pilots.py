"""Pilot trials, on which `rso.tune` makes its choice."""

from dataclasses import replace

import numpy as np

from rso.running.runner import Experiment, collect
from rso.store.digest import Digest
from rso.store.job import Job, Watch
from rso.store.trial import Learned, Record, Trial


class ScoresOnly(Job):
    """A job whose trials keep no curves and nothing that they learned. Thousands of whole ones would fill the disk."""

    def __init__(self, job: Job) -> None:
        self.job, self.about = job, replace(job.about, key=Digest((job.about.key, "scores only")).hex)
        self.method = job.method
        self.homes, self.doubt, self.threads, self.steps = job.homes, job.doubt, job.threads, job.steps

    def prepare(self, train: bool = True) -> None:
        self.job.prepare(train)

    def run(self, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
        record, learned = self.job.run(seed, trial, watch)
        numbers = {name: value for name, value in record.items() if np.ndim(value) == 0}
        return numbers, {name: array[:0].copy() for name, array in learned.items()}

    def test(self, trial: Trial, trained_by: Job | None, watch: Watch) -> np.ndarray:
        raise ValueError("a pilot trial keeps nothing that could be tested again")

    def tidy(self, seed: int, trial: int) -> None:
        self.job.tidy(seed, trial)


class Pilot:
    """The scores of an experiment's methods on a seed that isn't the experiment's."""

    def __init__(self, experiment: Experiment, seed: int, phase: str | None) -> None:
        self.experiment, self.seed, self.about = experiment, seed, experiment.jobs[0].about
        self.phase = self.about.phase(phase)
        if self.phase == "test" and not self.about.settings["test_episodes"]:
            raise ValueError("there is no test score to choose by: pass phase='train', or some test_episodes")
        self.jobs = {job.about.method: ScoresOnly(job) for job in experiment.jobs}
        self.scores = {name: np.empty(0) for name in self.jobs}

    def run(self, names: list[str], trials: int) -> None:
        """Bring each of these methods to so many trials."""
        wanted = [(self.jobs[name], trial) for name in names for trial in range(len(self.scores[name]), trials)]
        folder = self.experiment.folder and self.experiment.folder / "pilots"
        for trial in collect(wanted, self.seed, self.experiment.n_jobs, folder):
            name = trial.about.method
            self.scores[name] = np.append(self.scores[name], trial.record[self.phase])

    def ranked(self, names: list[str]) -> list[str]:
        """The best mean score first. Ties keep their order, and a score that is NaN comes last."""
        merits = np.array([self.about.sign * self.scores[name].mean() for name in names])
        return [names[place] for place in np.argsort(-merits, kind="stable")]
