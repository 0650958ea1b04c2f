"""A tabular method on a problem, as a job for the runner."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rso import methods
from rso.exploration import RULES, TEST_POLICIES, always_greedy
from rso.jit.mistakes import explained
from rso.methods import Method
from rso.operators import bellman, consistent, robust
from rso.store import keys
from rso.store.digest import Digest, Trusted
from rso.store.job import Job, Watch
from rso.store.trial import Learned, Record, Trial
from rso.tabular import problems
from rso.tabular.checks import check_operator, check_own_agent, compile_error
from rso.tabular.identity import ProblemKeys, problem_keys
from rso.tabular.loop import Switches
from rso.tabular.phases import Phase
from rso.tabular.problems import Problem
from rso.tabular.settings import CHECKS, TabularSettings
from rso.tabular.training import Phases, Training, own_generators

log = logging.getLogger("rso")

#: For one trial's tables. Each core holds a trial.
MAX_TABLE_BYTES = 2**30
#: The loop around a Gymnasium environment is compiled if a trial may take this many steps, which about repays it.
WORTH_COMPILING = 100_000
#: What compiled code says, with no traceback, of a wrong index and of a path that ends without `return`.
RAISED_BY_OPERATORS = ("index is out of bounds", "expected float64, got None")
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
    agent, operator, settings = method.rule, method.operator, problem.settings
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
        tosses_coin=agent.function is not None,
    )


class TabularJob(Job):
    def __init__(self, problem: Problem, shared: ProblemKeys, method: Method) -> None:
        """`problem` has the method's own settings."""
        plan = problem.training._replace(parameters=method.parameter_values)
        problem = replace(problem, training=plan, longer_plans={})
        simulator, settings, agent, operator = problem.simulator, problem.settings, method.ready_rule, method.operator
        check_agent(method.agent, settings)
        check_size(problem, len(agent.planes))
        check_operator(method, simulator.actions)
        if method.own_agent:
            check_own_agent(method, problem.grid.states, simulator.actions)
        if operator.betas.mean > 1 + 1e-9:
            log.warning(f"{method.name}: the mean of β is {operator.betas.mean:.3g}; the theorems cover means up to 1")

        learning, rule = learning_switches(problem, method), RULES[settings.exploration]
        testing, test_rule = Switches(by_state=learning.by_state), TEST_POLICIES[settings.test_policy] or rule
        self.problem, self.method, self.threads = problem, method, simulator.compiled
        self.betas = operator.betas if learning.reads_betas else None
        starts = {name: start for name, start in agent.starts(settings.initial_q).items() if name in agent.tables}
        self.about = replace(method.describe(problem.about), starts=starts)

        update, sequence = Digest((Trusted(agent), method.target)), Digest(self.betas)
        method_keys = [keys.key(digest, settings.version) for digest in (update, sequence)]
        loops = Trusted((learning, rule, test_rule, always_greedy))
        key = Digest((shared.physics, shared.whole.hex, method_keys, plan.parameters, loops)).hex
        self.about = replace(self.about, key=key, problem_key=shared.identity)
        self.homes = frozenset(shared.whole.homes | update.homes | sequence.homes)
        self.doubt = shared.whole.doubt or update.doubt or sequence.doubt

        playing_key, learning_key = shared.physics, shared.physics + keys.key(update)
        phase = partial(Phase, simulator, agent=agent, target=method.target, compiled=worth_compiling(problem))
        self.phases = Phases(
            train=phase(rule, switches=learning, code_key=learning_key),
            test=phase(test_rule, switches=testing, code_key=playing_key),
            random=phase(
                always_greedy, switches=testing._replace(counts_steps=learning.counts_steps), code_key=playing_key
            ),
        )

    def compile_error(self) -> Exception | None:
        return compile_error(self.method, self.problem.grid.states, self.about.actions)

    def prepare(self, train: bool = True) -> None:
        """Compile, here and not in a worker thread, where Ctrl-C couldn't reach it."""
        if not self.threads:
            # A Gymnasium environment takes any Python as its operator.
            if self.phases.train.compiled and self.compile_error():
                for phase in self.phases:
                    phase.compiled = False
            return
        training = Training(self.problem, self.phases, 0, 0, Watch())
        try:
            if train:
                training.compile(self.phases.train)
            if self.problem.settings.test_episodes:
                training.compile(self.phases.test)
        except Exception:  # numba has no one kind of error for code that it can't take
            self.problem.simulator.explain_compiling(self.problem.settings.options)
            if error := self.compile_error():
                raise error from None
            raise

    def run(self, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
        try:
            with own_generators(self.problem, seed, trial):
                return Training(self.problem, self.phases, seed, trial, watch).run(self.betas)
        except (IndexError, TypeError) as error:
            self.problem.simulator.explain_running(error)
            if str(error) in RAISED_BY_OPERATORS:
                own = self.method.own_agent
                kind, function = ("agent", own.function) if own else ("operator", self.method.operator.target)
                raise explained(f"the {kind} {self.about.method!r} failed", error, function) from None
            raise

    def test(self, trial: Trial, trained_by: Job | None, watch: Watch) -> np.ndarray:
        """An environment that may remember its past is first brought to where training left it, by training again."""
        assert isinstance(trained_by, TabularJob)
        seed, number, record, model = trial.about.seed, trial.about.trial, trial.record, None
        same_task = self.about.settings["options"] == trial.about.settings["options"]
        with own_generators(self.problem, seed, number), np.errstate(all="ignore"):
            if same_task and not self.problem.simulator.forgetful:
                again = Training(trained_by.problem, trained_by.phases, seed, number, watch)
                again.train(trained_by.betas)
                if not np.array_equal(again.visited(), trial.table):
                    raise ValueError("the environment has changed since this trial was trained: call rso.run again")
                model = again.model
            training = Training(self.problem, self.phases, seed, number, watch, model)
            episodes = len(record["scores"]) if "scores" in record else int(record["period_endings"].sum())
            return training.scores(training.test(trial.table, trial.diverged, episodes).log)


def jobs(problem: Any, names: Any, changes: dict[str, Any]) -> list[TabularJob]:
    """A job for each method, after checking all the input."""
    chosen, changes = methods.share_out(methods.resolve(names), changes, CHECKS)
    common = problems.resolve(problem, changes)
    methods.check_alpha(chosen, common.settings.alpha, CONSCIOUS)
    shared, found = problem_keys(common), []
    for method in chosen:
        if not method.settings:
            found.append(TabularJob(common, shared, method))
            continue
        own = problems.resolve(problem, changes | method.settings)
        own = replace(own, about=replace(own.about, changed=common.about.changed))
        job = TabularJob(own, problem_keys(own), method)
        job.about = replace(job.about, problem_key=shared.identity)
        found.append(job)
    return found
