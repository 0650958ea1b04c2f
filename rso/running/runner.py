"""`rso.run`: compute the trials that the store lacks, and return all of them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rso.parameters import choice, parse, whole
from rso.results.runs import Runs
from rso.running.parallel import Task, completed
from rso.running.progress import Progress
from rso.store import files, keys
from rso.store.job import Job, Watch
from rso.store.paths import CACHE, located
from rso.store.trial import Learned, Record, Trial
from rso.tabular import job as tabular

log = logging.getLogger("rso")
DEFAULT_TRIALS, MAX_TRIALS = 10, 1_000_000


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
    names or operators, by default the paper's. `agent` is "tabular", "ddqn" or "ddpg". Each finished trial is
    stored in the folder `cache`, unless that is None, and is never computed again.

    `settings` replace those of the problem, and the parameters of the methods that have them. `rso.method` gives one
    method its own. The tabular learner's are explained in docs/api.md:

    - size: episodes, steps, checkpoints, test_episodes, max_steps
    - learning: learning_rate, visit_decay, discount, initial_q
    - exploring: exploration, epsilon, temperature, alpha, base_policy, test_policy
    - the grid: bins, ranges
    - quirks of the paper's scripts: first_update, last_reward, terminal_reward, bootstrap_terminal
    - others: score, window, simulator, options, version

    The deep agents' are explained in docs/deep.md:

    - both: steps, evaluations, test_episodes, curve_episodes, best_episodes, keep, max_steps, options, discount,
      batch_size, replay_size, hidden, version
    - DDPG: sigma, draws, actor_rate, critic_rate, critic_l2, tau, cycle_steps, cycle_updates, initial_action
    - DDQN: convolutions, optimiser, learning_rate, max_gradient_norm, clip_rewards, learning_starts, update_period,
      target_period, epsilon, epsilon_steps, test_epsilon, alpha
    """
    return checked(problem, methods, agent, trials, seed, n_jobs, cache, **settings).run()


@dataclass
class Experiment:
    """A call of `run` whose arguments have been checked."""

    problem: Any
    methods: Any
    learner: str
    settings: dict[str, Any]
    seed: int
    n_jobs: int
    folder: Path | None
    wanted_trials: int | None

    def __post_init__(self) -> None:
        self.jobs = self.make_jobs(self.methods, self.settings)
        self.trials = self.wanted_trials or self.jobs[0].about.paper_size.get("trials", DEFAULT_TRIALS)

    def make_jobs(self, methods: Any, settings: dict[str, Any]) -> Sequence[Job]:
        if self.learner == "tabular":
            return tabular.jobs(self.problem, methods, settings)
        from rso.deep import require  # it sets up JAX's threads, which other users of JAX may not want

        require("jax", "optax", "equinox")
        from rso.deep import job as deep

        return deep.jobs(self.learner, self.problem, methods, settings, self.folder)

    def run(self) -> Runs:
        # Methods take turns, so that the time left is right and a stopped run is balanced.
        wanted = [(job, trial) for trial in range(self.trials) for job in self.jobs]
        found = dict(zip(wanted, collect(wanted, self.seed, self.n_jobs, self.folder), strict=True))
        for job in self.jobs:
            if diverged := sum(found[job, trial].diverged for trial in range(self.trials)):
                log.warning(
                    f"{job.about.method}: {diverged} of {self.trials} trials diverged, "
                    "and are scored as random play from then on"
                )
        return Runs([found[job, trial] for job in self.jobs for trial in range(self.trials)], self.retest)

    def retest(self, trials: list[Trial], changes: dict[str, Any]) -> list[np.ndarray]:
        methods = [job.method.without(changes) for job in self.jobs]  # a test's settings hold over a method's own
        jobs = {job.about.method: job for job in self.make_jobs(methods, self.settings | changes)}
        trainers = {job.about.method: job for job in self.jobs}
        for name, job in jobs.items():
            if job.about.bins != trainers[name].about.bins:
                raise ValueError("a learned table can't be tested on other bins")
            job.prepare(train=False)
        for job in self.jobs:
            if not job.threads:
                job.prepare(train=False)
        owners = [jobs[trial.about.method] for trial in trials]
        tasks = []
        for job, trial in zip(owners, trials, strict=True):
            whole_trial = replace(trial, learned=dict(trial.learned))  # a worker may not see the store
            tasks.append(Task(job, trial.about.trial, partial(job.test, whole_trial, trainers[trial.about.method])))
        with completed(tasks, Progress("testing", owners), self.n_jobs) as results:
            return [scores for _, scores in sorted(results)]


def checked(
    problem: Any,
    methods: Any,
    agent: str = "tabular",
    trials: Any = None,
    seed: Any = 0,
    n_jobs: Any = -1,
    cache: str | Path | None = CACHE,
    **settings: Any,
) -> Experiment:
    """Check the arguments of `run`, and do no work."""
    n_jobs = whole("n_jobs", n_jobs, low=-1_000)
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of cores, or -1 for all of them, not 0")
    return Experiment(
        problem=problem,
        methods=methods,
        learner=choice("agent", agent, ("tabular", "ddqn", "ddpg")),
        settings=settings,
        seed=whole("seed", seed, low=0),
        n_jobs=n_jobs,
        folder=cache_folder(cache),
        wanted_trials=None if parse(trials) is None else whole("trials", trials, high=MAX_TRIALS),
    )


def cache_folder(cache: str | Path | None) -> Path | None:
    if parse(cache) in (None, False):
        return None
    return located(str(cache))


def compute(job: Job, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
    try:
        return job.run(seed, trial, watch)
    except Exception as error:
        error.add_note(f"This was in trial {trial} of {job.about.method} on {job.about.title}, with seed {seed}.")
        raise


def collect(
    wanted: Sequence[tuple[Job, int]],
    seed: int,
    n_jobs: int,
    folder: Path | None,
    each: Callable[[Job, Trial], Any] = lambda job, trial: None,
) -> list[Trial]:
    """The wanted trials, by job and number: stored, or computed in that order. `each` gets them as they come."""
    found: dict[int, Trial] = {}
    missing, all_jobs = [], {job for job, _ in wanted}
    folders = {job: files.job_folder(folder, job.about, job.about.key) for job in all_jobs} if folder else {}
    for place, (job, number) in enumerate(wanted):
        about = replace(job.about, seed=seed, trial=number)
        path = folders[job] / files.file_name(seed, number) if folder else None
        if path and (stored := files.find(path, about)):
            found[place] = stored
            each(job, stored)
        else:
            missing.append((place, job, about, path))

    if missing:
        jobs = [job for _, job, _, _ in missing]
        if folder:
            files.check_writable(folder)
            doubts = {job.doubt: job.about for job in jobs if not job.about.settings["version"]}
            for doubt, about in doubts.items():
                if doubt:
                    keys.note_afresh(f"{about.method} on {about.title}", doubt)
        title = ", ".join(dict.fromkeys(job.about.title for job in jobs))
        progress = Progress(title if len(title) < 40 else "training", jobs, any(job.steps for job in jobs))
        tasks = [Task(job, about.trial, partial(compute, job, seed, about.trial)) for _, job, about, _ in missing]
        try:
            for job in dict.fromkeys(jobs):
                job.prepare()
            with completed(tasks, progress, n_jobs) as results:
                for index, (record, learned) in results:
                    place, job, about, path = missing[index]
                    found[place] = Trial(about, record, learned)
                    if path:
                        found[place] = files.write(path, found[place])
                        job.tidy(seed, about.trial)
                    each(job, found[place])
        except KeyboardInterrupt:  # without pages of joblib's traceback
            raise KeyboardInterrupt("stopped; the finished trials are stored" if folder else "stopped") from None
    return [found[place] for place in range(len(wanted))]
