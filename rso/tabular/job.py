"""A tabular method on a problem, as a job for the runner."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from rso import methods
from rso.agents import AGENTS, VISITS
from rso.envs.simulator import Simulator
from rso.exploration import RULES, TEST_POLICIES, always_greedy
from rso.methods import Method
from rso.operators import bellman, consistent, robust
from rso.store.digest import Digest, if_digestable
from rso.store.job import Job, Watch
from rso.store.trial import Learned, Record, Trial
from rso.tabular import loop, problems
from rso.tabular.loop import Switches
from rso.tabular.phases import Phase, check_target, compiles
from rso.tabular.problems import Problem
from rso.tabular.settings import TabularSettings
from rso.tabular.training import Phases, Training

log = logging.getLogger("rso")

#: For one trial's tables. Each core holds a trial.
MAX_TABLE_BYTES = 2**30
#: The loop around a Gymnasium environment is compiled if a trial may take this many steps, which about repays it.
WORTH_COMPILING = 100_000
CONSCIOUS = ("expected", "surrogate", "naive_surrogate")


def check_size(problem: Problem, planes: int) -> None:
    states, actions, settings = problem.grid.states, problem.simulator.actions, problem.settings
    size = states * actions * (8 * planes + (settings.checkpoints if settings.steps else 0))
    if size > MAX_TABLE_BYTES:
        raise ValueError(
            f"a table of {states:,} states × {actions} actions needs {size / 2**30:,.1f} GiB for each trial, "
            f"and the limit is {MAX_TABLE_BYTES // 2**30} GiB: use fewer bins"
        )


def check_agent(agent: str, settings: TabularSettings) -> None:
    if agent in CONSCIOUS and settings.exploration != "epsilon_greedy":
        raise ValueError(
            f"{agent} is defined by ε-greedy's coin and base policy, but this problem explores by "
            f"{settings.exploration!r}: pass exploration='epsilon_greedy'"
        )
    if agent in CONSCIOUS[1:] and settings.alpha not in (None, settings.epsilon):
        raise ValueError(f"{agent} learns the α that it plays, so alpha can't differ from epsilon: give one of them")


def worth_compiling(problem: Problem) -> bool:
    settings = problem.settings
    longest = settings.steps or settings.episodes * (settings.max_steps or 1)
    allowed = settings.simulator == "compiled" and problem.simulator.actions <= problems.MAX_COMPILED_ACTIONS
    return problem.simulator.compiled or (allowed and longest >= WORTH_COMPILING)


def learning_switches(problem: Problem, method: Method) -> Switches:
    agent, operator, settings = AGENTS[method.agent], method.operator, problem.settings
    return Switches(
        learns=True,
        plane=agent.plane,
        on_policy=agent.on_policy,
        by_state=len(problem.training.base) > 1,
        counts_steps=bool(settings.steps),
        reads_betas=operator.target not in (bellman.target, consistent.target),
        saves_betas=operator.target is robust and operator.betas.identical,  # β multiplies a gap that is often 0
        rate_decays=settings.visit_decay > 0,
        first_is_reward=settings.first_update == "reward",
        bootstraps_terminal=settings.bootstrap_terminal,
    )


def problem_digests(problem: Problem) -> tuple[Digest, Digest]:
    """Of what is compiled into a loop, and of the whole problem. A schedule counts by its values."""
    simulator: Simulator = problem.simulator
    shape = simulator.actions, len(simulator.dimensions)
    code = loop.build, simulator.reset, simulator.step, simulator.observe, simulator.ending
    whole = simulator, problem.about.settings, problem.training, problem.testing, Training
    return Digest((code, shape, numba)), Digest(whole)


class TabularJob(Job):
    def __init__(self, problem: Problem, digests: Callable[[], tuple[Digest, Digest]], method: Method) -> None:
        simulator, settings = problem.simulator, problem.settings
        agent, operator = AGENTS[method.agent], method.operator
        check_agent(method.agent, settings)
        check_size(problem, max(agent.plane, VISITS) + 1)
        check_target(method.name, operator.target, simulator.actions)
        if operator.betas.mean > 1 + 1e-9:
            log.warning(f"{method.name}: the mean of β is {operator.betas.mean:.3g}; the theorems cover means up to 1")

        learning, rule = learning_switches(problem, method), RULES[settings.exploration]
        testing, test_rule = Switches(by_state=learning.by_state), TEST_POLICIES[settings.test_policy] or rule
        self.problem, self.threads = problem, simulator.compiled
        self.betas = operator.betas if learning.reads_betas else None
        self.about = replace(problem.about, method=method.name, agent=method.agent, beta=operator.betas.label)

        playing_key = learning_key = uuid.uuid4().hex  # code without a digest is never taken for other code
        with if_digestable(f"{method.name} on {problem.about.problem}"):
            (physics, world), update = digests(), Digest((agent, operator.target))
            whole = Digest((physics.hex, world.hex, update.hex, learning, rule, test_rule, always_greedy, self.betas))
            playing_key, learning_key = physics.hex, physics.hex + update.hex
            self.about = replace(self.about, key=whole.hex)
            self.homes = frozenset(world.homes | update.homes | whole.homes)

        phase = partial(Phase, simulator, agent=agent, target=operator.target, compiled=worth_compiling(problem))
        self.phases = Phases(
            train=phase(rule, switches=learning, code_key=learning_key),
            test=phase(test_rule, switches=testing, code_key=playing_key),
            random=phase(
                always_greedy, switches=testing._replace(counts_steps=learning.counts_steps), code_key=playing_key
            ),
        )

    def prepare(self, train: bool = True) -> None:
        """Compile, here and not in a worker thread, where Ctrl-C couldn't reach it."""
        if not self.threads:
            # A Gymnasium environment takes any Python as its operator.
            if self.phases.train.compiled and not compiles(self.phases.train.target, self.about.actions):
                for phase in self.phases:
                    phase.compiled = False
            return
        training = Training(self.problem, self.phases, 0, 0, Watch())
        try:
            if train:
                training.compile(self.phases.train)
            if self.problem.testing.episodes:
                training.compile(self.phases.test)
        except NumbaError as error:
            causes = [line.strip() for line in str(error).splitlines() if "Untyped" in line or "Unknown" in line]
            raise TypeError(
                f"numba can't compile the operator {self.about.method!r}. Keep to arithmetic, math and NumPy, or pass "
                f"simulator='gymnasium' to run it interpreted. numba says: {causes[0] if causes else error}"
            ) from None

    def run(self, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
        return Training(self.problem, self.phases, seed, trial, watch).run(self.betas)

    def test(self, trial: Trial, watch: Watch) -> np.ndarray:
        training = Training(self.problem, self.phases, trial.about.seed, trial.about.trial, watch)
        return training.scores(training.test(trial.table, trial.diverged).log)


def jobs(problem: Any, names: Any, changes: dict[str, Any]) -> list[TabularJob]:
    """A job for each method, after checking all the input."""
    chosen, task = methods.resolve(names), problems.resolve(problem, changes)
    digests = cache(partial(problem_digests, task))
    return [TabularJob(task, digests, method) for method in chosen]
