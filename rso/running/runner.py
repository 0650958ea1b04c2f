"""`rso.run`: compute the trials that the store lacks, and return all of them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rso.parameters import choice, parse, whole
from rso.results.runs import Runs
from rso.running.parallel import completed
from rso.store import files as store
from rso.store.files import Trial
from rso.store.paths import CACHE, ROOT
from rso.tabular import job as tabular

log = logging.getLogger("rso")
DEFAULT_TRIALS, MAX_TRIALS = 10, 1_000_000


class Job(Protocol):
    """One method on one problem. Tabular and deep agents share everything from here on."""

    name: str
    about: dict[str, Any]
    key: str | None  #: the digest of all that determines a trial, or None if it can't be stored
    homes: set[str]  #: the user's modules that it draws on
    threads: bool  #: whether its trials release the GIL

    def prepare(self) -> None: ...

    def run(self, seed: int, trial: int, cancelled: Callable[[], bool]) -> tuple[dict[str, Any], np.ndarray]: ...


def run(
    problem: Any,
    methods: Any = None,
    *,
    agent: str = "tabular",
    trials: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    cache: str | Path | None = CACHE,
    **settings: Any,
) -> Runs:
    """Train and test each method on a problem, `trials` times.

    `problem` is a preset, an MDP, a Gymnasium id, or a function that makes an environment. `methods` are
    names or operators, by default the paper's. `settings` replace those of the problem's protocol.
    Each finished trial is stored in the folder `cache`, unless that is None, and is never computed again.
    """
    return checked(problem, methods, agent, trials, seed, n_jobs, cache, **settings)()


def checked(
    problem: Any, methods: Any, /, agent: str = "tabular", trials: Any = None, seed: int = 0, n_jobs: int = -1,
    cache: str | Path | None = CACHE, **settings: Any,
) -> Callable[[], Runs]:  # fmt: skip
    """Check the arguments of `run`, and return the work that is left."""
    agent, folder = choice("agent", agent, ("tabular", "ddqn", "ddpg")), cache_folder(cache)
    seed, n_jobs = whole("seed", seed, low=0), whole("n_jobs", n_jobs, low=-1_000)
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of cores, or -1 for all of them, not 0")
    trials = None if parse(trials) is None else whole("trials", trials, high=MAX_TRIALS)

    def make_jobs(**changes: Any) -> Sequence[Any]:
        if agent == "tabular":
            return tabular.jobs(problem, methods, settings | changes)
        from rso import deep  # it sets up JAX's threads, which other users of JAX may not want

        return deep.jobs(agent, problem, methods, settings, folder)

    jobs = make_jobs()
    count = trials or jobs[0].about.get("paper_size", {}).get("trials", DEFAULT_TRIALS)

    def work() -> Runs:
        try:
            results = collect(jobs, count, seed, n_jobs, folder)
        except KeyboardInterrupt:  # without pages of joblib's traceback
            raise KeyboardInterrupt("stopped" + "; the finished trials are stored" * bool(folder)) from None
        again = (lambda changes: retest(make_jobs(**changes), results, n_jobs)) if agent == "tabular" else None
        runs = Runs(results, again)
        for name, diverged in runs.scores.groupby("method", sort=False).diverged.sum().items():
            if diverged:
                log.warning(
                    f"{name}: {diverged} of {count} trials diverged, and are scored as random play from then on"
                )
        return runs

    return work


def cache_folder(cache: str | Path | None) -> Path | None:
    if parse(cache) in (None, False):
        return None
    return (ROOT / CACHE if cache == CACHE else Path(str(cache)).expanduser()).absolute()


def compute(job: Job, seed: int, trial: int, cancelled: Callable[[], bool]) -> tuple[dict[str, Any], np.ndarray]:
    try:
        return job.run(seed, trial, cancelled)
    except Exception as error:
        error.add_note(f"This was in trial {trial} of {job.name} on {job.about['title']}, with seed {seed}.")
        raise


def collect(jobs: Sequence[Job], trials: int, seed: int, n_jobs: int, folder: Path | None) -> list[Trial]:
    """Every trial of every job, in that order."""
    found: dict[tuple[Job, int], Trial] = {}
    missing = []
    for trial in range(trials):  # methods take turns, so the time left is right and a stopped run is balanced
        for job in jobs:
            path = store.location(folder, job.about, job.key, seed, trial) if folder and job.key else None
            if path and job.key and (stored := store.find(path, job.key, seed, trial)):
                found[job, trial] = replace(stored, about=stored.about | job.about)  # labels aren't in the key
            else:
                missing.append((job, trial, path))
    if missing:
        if folder:
            store.check_writable(folder)
        for job in dict.fromkeys(job for job, _, _ in missing):
            job.prepare()
        tasks = [partial(compute, job, seed, trial) for job, trial, _ in missing]
        homes = set().union(*(job.homes for job in jobs))
        with completed(tasks, jobs[0].about["title"], n_jobs, jobs[0].threads, homes) as results:
            for index, (record, table) in results:
                job, trial, path = missing[index]
                result = Trial(job.about | {"key": job.key, "seed": seed, "trial": trial}, record, table)
                found[job, trial] = store.write(path, result) if path else result
    return [found[job, trial] for job in jobs for trial in range(trials)]


def retest(jobs: Sequence[tabular.TabularJob], trials: list[Trial], n_jobs: int) -> list[np.ndarray]:
    if list(jobs[0].about["bins"]) != list(trials[0].about["bins"]):
        raise ValueError("a learned table can't be tested on other bins")
    by_name = {job.name: job for job in jobs}
    tasks = []
    for trial in trials:
        about, diverged = trial.about, trial.record["diverged_at"] >= 0
        tasks.append(partial(by_name[about["method"]].test, about["seed"], about["trial"], trial.table, diverged))
    for job in jobs:
        job.prepare(("test",))
    with completed(tasks, "testing", n_jobs, jobs[0].threads, set().union(*(job.homes for job in jobs))) as results:
        return [scores for _, scores in sorted(results)]
