"""Training the deep runs that a set still lacks."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from rso.results.runs import Runs
from rso.running.runner import checked, collect
from rso.store.job import Job
from rso.store.trial import Trial
from support import recorded
from support.provenance import provenance

log = logging.getLogger("rso")


def seconds_per_step(task: str) -> float:
    """From the recorded runs' steps that learned, or NaN if there are none."""
    rates = [
        trial.record["seconds"] / (trial.about.settings["steps"] - trial.about.settings.get("learning_starts", 0))
        for run_set in recorded.sets(task, None).values()
        for trial in run_set.trials.values()
        if trial.record["seconds"]
    ]
    return float(np.mean(rates)) if rates else np.nan


def announce(jobs: list[Job], tasks: Mapping[Job, str], n_jobs: int) -> None:
    rates = {task: seconds_per_step(task) for task in set(tasks.values())}
    minutes = sum((job.steps or 0) * rates[tasks[job]] for job in jobs) / 60 / joblib.effective_n_jobs(n_jobs)
    if np.isnan(minutes):
        log.warning(f"Runs to train: {len(jobs)}. No recorded run tells how long they will take.")
    else:
        wait = f"{minutes / 60:,.1f} hours" if minutes > 60 else f"{max(1, minutes):.0f} min"
        log.warning(f"Runs to train: {len(jobs)}. Expect about {wait}, at the speed of the recorded ones.")


def train(calls: Mapping[str, dict[str, Any]], own_runs: Path | None, **common: Any) -> dict[str, Runs]:
    """`rso.run` for each task, which is the problem unless its call names one, less the runs that its set has already.

    They go seed by seed, so a stop leaves a balanced set. Each is kept under `own_runs`, if given, as it ends.
    """
    experiments = {task: checked(**({"problem": task} | call), **common) for task, call in calls.items()}
    first = next(iter(experiments.values()))
    tasks = {job: task for task, experiment in experiments.items() for job in experiment.jobs}

    done, wanted = {}, []
    for task, experiment in experiments.items():
        name = recorded.protocol(replace(experiment.jobs[0].about, seed=first.seed))
        done[task] = recorded.sets(task, own_runs).get(name, recorded.RunSet()).trials
        for number in range(experiment.trials):
            wanted += [(job, number) for job in experiment.jobs if (job.about.method, number) not in done[task]]
    wanted.sort(key=lambda run: run[1])

    origin = provenance()

    def keep(job: Job, trial: Trial) -> None:
        trial = recorded.as_member(trial, origin)
        done[tasks[job]][job.about.method, trial.about.trial] = trial
        if own_runs:
            recorded.add(own_runs, tasks[job], trial)

    if wanted:
        announce([job for job, _ in wanted], tasks, first.n_jobs)
        collect(wanted, first.seed, first.n_jobs, first.folder, keep)
    return {
        task: Runs([done[task][job.about.method, number] for job in each.jobs for number in range(each.trials)])
        for task, each in experiments.items()
    }
