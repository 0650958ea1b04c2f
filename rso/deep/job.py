"""A deep method on a problem, as a job for the runner."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rso.deep import ddqn, tasks, training
from rso.deep.checkpoint import Checkpoints
from rso.deep.ddpg import DDPG
from rso.deep.history import REVISION
from rso.deep.kept import kept_on_disk
from rso.deep.settings import PAPER_OPTIONS, PAPER_SIZES, SIZES, Settings, adjusted, defaults_for
from rso.deep.tasks import Task
from rso.deep.testing import Test, at_random
from rso.deep.world import LEARNING, TEST, as_trained
from rso.envs import instances
from rso.envs.instances import Env, Make
from rso.envs.probe import probe
from rso.methods import Method, as_method, check_alpha, named_operators, resolve, share_out
from rso.operators import bellman
from rso.parameters import parse, several, spelling, unknown
from rso.store import files, keys
from rso.store.digest import Digest, Trusted
from rso.store.job import Job, Watch
from rso.store.trial import Description, Learned, Record, Trial, stream
from rso.store.versions import version

VARIANTS = ("baseline", "expected", "surrogate")
#: For one trial's replay. Each core holds a trial.
MAX_REPLAY_BYTES = 8 * 2**30


class DeepJob(Job):
    def __init__(
        self, about: Description, problem: Digest, source: Task, settings: Settings, method: Method, folder: Path | None
    ) -> None:
        """`source` is the task before its settings."""
        self.source, self.settings, self.method, self.folder = source, settings, method, folder
        self.task = source.set_up(settings.options, settings.max_steps)
        self.steps = 0 if method.agent == "random" else settings.steps
        self.about = method.describe(about)

        operator = method.operator
        rule = Digest((method.agent, operator.target, operator.betas, method.numbers))
        operator.refuse_own_randomness()
        self.homes, self.doubt = frozenset(problem.homes | rule.homes), problem.doubt or rule.doubt
        self.reusable = bool(settings.version or not self.doubt)
        if settings.keep == "checkpoint" and not self.reusable:
            raise ValueError(f"a checkpoint can't be used again, since {self.doubt}: vouch for it with version='v1'")

        code = training.train, training.play_at_random, DDPG if about.learner == "ddpg" else ddqn.DDQN, type(settings)
        learning = {name: value for name, value in about.settings.items() if name not in SIZES}
        libraries = [version(name) for name in ("jaxlib", "optax", "equinox", "numba")]
        parts = about.problem_key, keys.key(rule, settings.version), self.task.max_steps, learning, libraries
        self.training_key = Digest(Trusted((code, parts))).hex  # the same for runs of any length
        self.about = replace(self.about, key=Digest((self.training_key, [about.settings[name] for name in SIZES])).hex)

    @kept_on_disk()
    def learner(self, env: Env, rng: np.random.Generator) -> training.Learner:
        settings: Any = self.settings
        if self.about.learner == "ddpg":
            return DDPG(self.method.agent, settings, env, rng)
        return ddqn.DDQN(self.method, settings, self.task.stack, env, rng)

    def checkpoints(self, seed: int, trial: int) -> Checkpoints:
        if not (self.folder and self.reusable and self.steps):
            return Checkpoints()
        name = Path(files.file_name(seed, trial)).stem
        running = files.job_folder(self.folder, self.about, self.about.key) / f"{name}.checkpoint"
        kept = files.job_folder(self.folder, self.about, self.training_key) / f"{name}.{self.steps}.checkpoint"
        return Checkpoints(running, kept if self.settings.keep == "checkpoint" else None)

    def prepare(self, train: bool = True) -> None:
        """Only the caller makes the folders, so a worker that can't see the store leaves no files behind."""
        checkpoints = self.checkpoints(0, 0)
        for path in (checkpoints.running, checkpoints.kept):
            if path and train:
                path.parent.mkdir(parents=True, exist_ok=True)

    def run(self, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
        if self.method.agent == "random":
            return training.play_at_random(self.task, self.settings, seed, trial, watch)
        with as_trained(self.task, seed, trial, ()) as env:
            learner = self.learner(env, stream(seed, trial, LEARNING))
        return training.train(learner, self.task, self.settings, seed, trial, self.checkpoints(seed, trial), watch)

    def tidy(self, seed: int, trial: int) -> None:
        self.checkpoints(seed, trial).tidy()

    def final_test(self, trial: Trial, **options: Any) -> Test:
        """A trial's last test, ready to be played again under this job's settings and any further options."""
        about = trial.about
        if "policy" not in set(trial.learned):
            raise ValueError("these runs were stored without their networks: train them again with rso.run")
        trained = self.source.set_up({**self.settings.options, **options}, about.settings["max_steps"])
        # Other options make another task, which the actions of training don't belong to.
        actions = trial.learned["actions"] if self.about.settings["options"] == about.settings["options"] else ()
        env, policy = as_trained(trained, about.seed, about.trial, actions), trial.learned["policy"]
        rng = stream(about.seed, about.trial, TEST, about.settings["steps"])
        if not len(policy):
            return Test(self.task, env, at_random(env.action_space), rng)
        return Test(self.task, env, self.learner(env, np.random.default_rng(0)).player(policy), rng)

    def test(self, trial: Trial, trained_by: Job | None, watch: Watch) -> np.ndarray:
        return self.final_test(trial).scores(self.settings.test_episodes, watch)


def deep_method(learner: str, item: Any) -> Method:
    names = [*VARIANTS, "random"]
    known = names if learner == "ddpg" else [*names, *named_operators()]
    if isinstance(item, str) and spelling(item) not in known:
        raise unknown(f"method of {learner.upper()}", item, known)
    found = as_method(item)
    if learner == "ddpg" and not (found.agent in names and found.operator is bellman):
        raise unknown("method of DDPG", found.name, known)
    if found.agent not in (*names, "q_learning"):
        raise ValueError(
            f"{found.name} is an agent of the tabular learner. DDQN takes {', '.join(names)} or an operator"
        )
    return found


def describe(learner: str, task: Task, settings: Settings, problem_key: str) -> Description:
    values, usual = asdict(settings), asdict(defaults_for(learner, task.family))
    if values["options"] == PAPER_OPTIONS.get(task.name):
        usual["options"] = values["options"]
    return Description(
        problem=task.name,
        title=task.name,
        problem_key=problem_key,
        learner=learner,
        settings=values,
        paper_size=PAPER_SIZES.get(task.name, {}),
        changed=[name for name in values if name not in (*SIZES, "version") and values[name] != usual[name]],
        revision=REVISION,
    )


def check_replay(learner: str, settings: Settings, env: Env) -> None:
    space: Any = env.observation_space
    in_bytes = learner == "ddqn" and space.dtype in (np.uint8, bool)
    size = settings.replay_slots * int(np.prod(space.shape)) * (1 if in_bytes else 4)
    if size > MAX_REPLAY_BYTES:
        raise ValueError(
            f"a replay of {settings.replay_slots:,} observations needs {size / 2**30:,.1f} GiB for each trial, "
            f"and the limit is {MAX_REPLAY_BYTES // 2**30} GiB: use a smaller replay_size"
        )


def jobs(learner: str, problem: Any, methods: Any, changes: dict[str, Any], folder: Path | None) -> list[DeepJob]:
    """A job for each method, after checking all the input. Checkpoints go into `folder`, unless it is None."""
    items = VARIANTS if parse(methods) is None else several(methods)
    chosen = resolve([deep_method(learner, item) for item in items])
    task = tasks.find(problem)
    defaults = defaults_for(learner, task.family)
    chosen, changes = share_out(chosen, changes, asdict(defaults))
    common: Any = adjusted(defaults, changes)
    settings: list[Any] = [adjusted(defaults, changes | method.settings) for method in chosen]
    check_alpha(chosen, getattr(common, "alpha", None), ("expected", "surrogate"))
    if common.keep == "checkpoint" and not folder:
        raise ValueError("keep='checkpoint' needs a cache folder to keep it in")

    make = partial(task.make, **common.options)
    with instances.global_generators(0), instances.made(make) as env:
        tasks.check_spaces(learner, env)
        for method, own in zip(chosen, settings, strict=True):
            check_replay(learner, own, env)
            if learner == "ddqn":
                ddqn.check_network(own, env, task.stack)
                ddqn.check_target(method, gym.spaces.flatdim(env.action_space))
        if not task.forgetful:
            task = replace(task, make=probe(task.make, common.options).make)
            instances.duplicate(env, make).close()
    identity = keys.problem_digest(task, common.options)
    about = describe(learner, task, common, keys.key(identity, common.version))
    return [
        DeepJob(replace(about, settings=asdict(own)), identity, task, own, method, folder)
        for method, own in zip(chosen, settings, strict=True)
    ]


def for_stored(about: Description, make: Make | None, changes: dict[str, Any]) -> DeepJob:
    """A job that can test stored trials, though not train them: every method of a learner is tested alike."""
    tasks.register(about.problem)
    if not (make or about.problem in gym.registry):
        raise ValueError(
            f"{about.problem} is no Gymnasium id. Pass animate a function that makes its environment; "
            "to retest, call rso.run, which reads the trials that are stored"
        )
    settings = about.settings | {"keep": "policy"} | changes
    return jobs(about.learner, make or about.problem, "expected", settings, None)[0]
