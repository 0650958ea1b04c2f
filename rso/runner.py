"""`rso.run`: compute the trials that the store lacks, and return all of them."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from rso import methods as method_names
from rso import problems, store
from rso.parallel import completed
from rso.parameters import parse, whole
from rso.paths import CACHE, ROOT
from rso.results import Runs
from rso.store import Trial
from rso.tabular import TabularJob

log = logging.getLogger("rso")
MAX_TRIALS = 1_000_000


def run(
    problem: Any,
    methods: Any = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    cache: str | Path | None = CACHE,
    **settings: Any,
) -> Runs:
    """Train and test each method on a problem, `trials` times.

    `problem` is a preset, a Gymnasium id, or a function that makes an environment. `methods` are names
    or operators, by default the paper's 11. `settings` replace those of the problem's `Protocol`.
    Each finished trial is stored in the folder `cache`, unless that is None, and is never computed again.
    """
    chosen = method_names.resolve(methods)
    task = problems.resolve(problem, settings)
    trials = task.trials if parse(trials) is None else whole("trials", trials, high=MAX_TRIALS)
    seed, n_jobs = whole("seed", seed, low=0), whole("n_jobs", n_jobs, low=-1_000)
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of cores, or -1 for all of them, not 0")
    folder = (
        None if parse(cache) in (None, False) else ROOT / CACHE if cache == CACHE else Path(str(cache)).expanduser()
    )
    jobs = [TabularJob(task, method) for method in chosen]
    results = collect(jobs, trials, seed, n_jobs, folder and folder.absolute())

    def retest(changes: dict[str, Any]) -> list[float]:
        other = problems.resolve(problem, settings | changes)
        if other.grid != task.grid:
            raise ValueError("a learned table can't be tested on other bins or ranges")
        return _retest({method.name: TabularJob(other, method) for method in chosen}, results, n_jobs)

    runs = Runs(results, retest)
    for name, count in runs.scores.groupby("method", sort=False).diverged.sum().items():
        if count:
            log.warning(f"{name}: {count} of {trials} trials diverged, and are scored as random play from then on")
    return runs


def collect(jobs: list[TabularJob], trials: int, seed: int, n_jobs: int, folder: Path | None) -> list[Trial]:
    """Every trial of every job, in that order."""
    found: dict[tuple[TabularJob, int], Trial] = {}
    missing = []
    for trial in range(trials):  # methods take turns, so the time left is right and a stopped run is balanced
        for job in jobs:
            path = store.location(folder, job.about, job.key, seed, trial) if folder and job.key else None
            if path and job.key and (stored := store.find(path, job.key, seed, trial)):
                found[job, trial] = stored
            else:
                missing.append((job, trial, path))
    if missing:
        if folder:
            store.check_writable(folder)
        for job in dict.fromkeys(job for job, _, _ in missing):
            job.prepare()
        tasks = [partial(job.run, seed, trial) for job, trial, _ in missing]
        homes = set().union(*(job.homes for job in jobs))
        with completed(tasks, jobs[0].about["title"], n_jobs, jobs[0].threads, homes) as results:
            for index, (record, table) in results:
                job, trial, path = missing[index]
                result = Trial(job.about | {"key": job.key, "seed": seed, "trial": trial}, record, table)
                found[job, trial] = store.write(path, result) if path else result
    return [found[job, trial] for job in jobs for trial in range(trials)]


def _retest(jobs: dict[str, TabularJob], trials: list[Trial], n_jobs: int) -> list[float]:
    tasks = []
    for trial in trials:
        about, diverged = trial.about, trial.record["diverged_at"] >= 0
        tasks.append(partial(jobs[about["method"]].test, about["seed"], about["trial"], trial.table, diverged))
    for job in jobs.values():
        job.prepare(("test",))
    with completed(tasks, "testing", n_jobs, job.threads, job.homes) as results:
        return [score for _, score in sorted(results)]
