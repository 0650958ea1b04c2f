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
from rso.envs.bridge import bridged
from rso.envs.simulator import Simulator
from rso.exploration import RULES, TEST_POLICIES, always_greedy
from rso.jit import compiling
from rso.methods import Method
from rso.operators import Target, Transition, bellman, consistent, robust
from rso.store.digest import Digest, if_digestable, is_ours
from rso.tabular import loop as learner
from rso.tabular import problems
from rso.tabular.loop import Plan, Switches
from rso.tabular.plan import testing_plan, training_plan
from rso.tabular.problems import Problem
from rso.tabular.settings import Protocol
from rso.tabular.training import TRAINING, Loops, Recipe

log = logging.getLogger("rso")

#: For one trial's tables. Each core holds a trial.
MAX_TABLE_BYTES = 2**30
#: The loop around a Gymnasium environment is compiled if a trial may take this many steps, which about repays it.
WORTH_COMPILING = 100_000
CONSCIOUS = ("expected", "surrogate", "naive_surrogate")


class Cancelled(Exception):
    pass


def example(actions: int) -> Transition:
    row = np.linspace(1.0, 2.0, actions)
    return Transition(1.0, 0.9, 1.0, 2.0, 1.5, 2.5, 0.5, 0, row, row + 0.5, False, 1, 1.0)


def check_target(name: str, target: Target, actions: int) -> None:
    """Try the operator on one transition, so that a slip shows before any training, with a short traceback."""
    result = target(example(actions))
    if not isinstance(result, int | float | np.integer | np.floating):
        raise TypeError(f"the operator {name!r} must return one number, the target, but it returned {result!r}")


def compiles(target: Target, actions: int) -> bool:
    if is_ours(getattr(target, "__module__", None)):
        return True
    compiled = compiling.fresh(target, compiled=True)
    try:
        with compiling.interruptible():
            numba.njit(lambda t: float(compiled(t)))(example(actions))
    except Exception:  # numba has no one kind of error for code that it can't take
        return False
    return True


def check_size(problem: Problem, planes: int) -> None:
    states, actions, protocol = problem.grid.states, problem.simulator.actions, problem.protocol
    size = states * actions * (8 * planes + (protocol.checkpoints if protocol.steps else 0))
    if size > MAX_TABLE_BYTES:
        raise ValueError(
            f"a table of {states:,} states × {actions} actions needs {size / 2**30:,.1f} GiB for each trial, "
            f"and the limit is {MAX_TABLE_BYTES // 2**30} GiB: use fewer bins"
        )


def check_agent(agent: str, protocol: Protocol) -> None:
    if agent in CONSCIOUS and protocol.exploration != "epsilon_greedy":
        raise ValueError(
            f"{agent} is defined by ε-greedy's coin and base policy, but this problem explores by "
            f"{protocol.exploration!r}: pass exploration='epsilon_greedy'"
        )
    if agent in CONSCIOUS[1:] and protocol.alpha not in (None, protocol.epsilon):
        raise ValueError(f"{agent} learns the α that it plays, so alpha can't differ from epsilon: give one of them")


def worth_compiling(problem: Problem) -> bool:
    protocol = problem.protocol
    longest = protocol.steps or protocol.episodes * (protocol.max_steps or 1)
    allowed = protocol.simulator == "compiled" and problem.simulator.actions <= problems.MAX_COMPILED_ACTIONS
    return problem.simulator.compiled or (allowed and longest >= WORTH_COMPILING)


def simulator_digests(simulator: Simulator) -> tuple[Digest, Digest]:
    """Of what is compiled into a loop, and of the whole simulator."""
    shape = simulator.actions, len(simulator.dimensions)
    code = learner.build, simulator.reset, simulator.step, simulator.observe, simulator.ending
    return Digest((code, shape, numba)), Digest(simulator)


class TabularJob:
    def __init__(
        self, problem: Problem, plan: Plan, digests: Callable[[], tuple[Digest, Digest]], method: Method
    ) -> None:
        simulator, protocol, operator = problem.simulator, problem.protocol, method.operator
        self.agent, self.target = AGENTS[method.agent], operator.target
        check_agent(method.agent, protocol)
        check_size(problem, max(self.agent.plane, VISITS) + 1)
        check_target(method.name, self.target, simulator.actions)
        if operator.betas.mean > 1 + 1e-9:
            log.warning(f"{method.name}: the mean of β is {operator.betas.mean:.3g}; the theorems cover means up to 1")

        playing = Switches(by_state=len(plan.base) > 1)
        learning = playing._replace(
            learns=True,
            plane=self.agent.plane,
            on_policy=self.agent.on_policy,
            counts_steps=bool(protocol.steps),
            reads_betas=self.target not in (bellman.target, consistent.target),
            saves_betas=self.target is robust and operator.betas.identical,  # β multiplies a gap that is often 0
            rate_decays=protocol.visit_decay > 0,
            first_is_reward=protocol.first_update == "reward",
            bootstraps_terminal=protocol.bootstrap_terminal,
        )
        rule = RULES[protocol.exploration]
        self.phases = {
            "train": (rule, learning),
            "test": (TEST_POLICIES[protocol.test_policy] or rule, playing),
            "random": (always_greedy, playing._replace(counts_steps=learning.counts_steps)),
        }
        self.recipe = Recipe(
            simulator, dict(protocol.options), plan, testing_plan(problem, plan),
            operator.betas if learning.reads_betas else None, problem.grid.states,
            self.agent.plane, protocol.initial_q, protocol.score.startswith("steps"), protocol.window,
            worth_compiling(problem),
        )  # fmt: skip
        self.name, self.threads = method.name, simulator.compiled
        self.about = problem.about | {"method": method.name, "agent": method.agent, "beta": operator.betas.label}

        self.key: str | None = None
        self.homes: set[str] = set()
        self.physics_key = self.update_key = uuid.uuid4().hex
        self.built: dict[str, Callable[..., Any]] = {}
        with if_digestable(f"{method.name} on {problem.name}"):
            (physics, world), update = digests(), Digest((self.agent, self.target))
            self.physics_key, self.update_key = physics.hex, update.hex
            whole = Digest(
                (physics.hex, world.hex, update.hex, self.phases, Recipe, vars(self.recipe) | {"simulator": None})
            )
            self.key, self.homes = whole.hex, world.homes | update.homes | whole.homes

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"built": {}}  # a worker compiles for itself

    def build(self, kind: str) -> Callable[..., Any]:
        simulator, compiled, (rule, switches) = self.recipe.simulator, self.recipe.compiled, self.phases[kind]

        def loop(simulator: Simulator) -> Callable[..., Any]:
            update = self.agent.build(compiling.fresh(self.target, compiled), simulator.actions)
            return learner.build(simulator, rule, update, switches)

        def kernel() -> Callable[..., Any]:
            return compiling.kernel(loop(simulator if simulator.compiled else bridged(simulator)), simulator.compiled)

        if not compiled:
            return loop(simulator)
        key = self.physics_key, switches.learns and self.update_key, rule.__name__, switches
        return compiling.typed_once(compiling.once(key, kernel))

    def loop(self, kind: str) -> Callable[..., Any]:
        return self.built.get(kind) or self.built.setdefault(kind, self.build(kind))

    def prepare(self, kinds: tuple[str, ...] = ("train", "test")) -> None:
        """Compile, here and not in a worker thread, where Ctrl-C couldn't reach it."""
        recipe = self.recipe
        if not self.threads:
            # A Gymnasium environment takes any Python as its operator.
            if recipe.compiled and not compiles(self.target, recipe.simulator.actions):
                self.recipe = replace(recipe, compiled=False)
            return
        empty = learner.Log(np.empty(0), np.empty(0, int), np.empty(0, np.uint8), np.empty((0, 0, 0), bool))
        model, plan = recipe.simulator.create(**recipe.options), recipe.training._replace(episodes=0)
        try:
            for kind in kinds if recipe.testing.episodes else kinds[:1]:
                self.loop(kind)(
                    model, np.empty((0, 0, 0)), plan, empty, np.empty(0), 0, 0, *recipe.streams(0, 0, *TRAINING)
                )
        except NumbaError as error:
            causes = [line.strip() for line in str(error).splitlines() if "Untyped" in line or "Unknown" in line]
            raise TypeError(
                f"numba can't compile the operator {self.name!r}. Keep to arithmetic, math and NumPy, or pass "
                f"simulator='gymnasium' to run it interpreted. numba says: {causes[0] if causes else error}"
            ) from None

    def loops(self, cancelled: Callable[[], bool]) -> Loops:
        def checked(kind: str) -> Callable[..., Any]:
            if cancelled():
                raise Cancelled
            return self.loop(kind)

        return checked

    def run(self, seed: int, trial: int, cancelled: Callable[[], bool]) -> tuple[dict[str, Any], np.ndarray]:
        return self.recipe.run(self.loops(cancelled), seed, trial)

    def test(self, seed: int, trial: int, table: np.ndarray, diverged: bool, cancelled: Callable[[], bool]) -> Any:
        """The test episodes' scores, under this job's settings, of a table that was learned before."""
        recipe = self.recipe
        model = recipe.simulator.create(**recipe.options)
        played, _, _ = recipe.test(self.loops(cancelled), model, recipe.new_table(), table, diverged, seed, trial)
        recipe.simulator.close(model)
        return recipe.scores(played)


def jobs(problem: Any, names: Any, settings: dict[str, Any]) -> list[TabularJob]:
    chosen, task = methods.resolve(names), problems.resolve(problem, settings)
    plan, digests = training_plan(task), cache(partial(simulator_digests, task.simulator))
    return [TabularJob(task, plan, digests, method) for method in chosen]
