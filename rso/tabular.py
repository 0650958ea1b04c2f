"""A tabular method on a problem, as a job for the runner."""

import logging
import uuid
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from rso import compiling, learner
from rso.agents import AGENTS
from rso.digest import Digest, Undigestable
from rso.exploration import RULES
from rso.methods import Method
from rso.operators import Target, Transition, bellman, consistent, robust
from rso.plans import testing_plan, training_plan
from rso.problems import Problem
from rso.trial import Recipe, mean, stream

log = logging.getLogger("rso")

#: For one trial's tables. Each core holds a trial.
MAX_TABLE_BYTES = 2**30
#: Targets in which β has no effect on the update of a greedy action, which saves most draws.
FRUGAL = (bellman.target, consistent.target, robust)


class Cancelled(Exception):
    pass


def check_target(name: str, target: Target, actions: int) -> None:
    """Try the operator on one transition, so that a slip shows before any training, with a short traceback."""
    row = np.linspace(1.0, 2.0, actions)
    result = target(Transition(1.0, 0.9, 1.0, 2.0, 1.0, 2.0, 0.5, 0, row, row + 0.5, False, 1, 1.0))
    if not isinstance(result, int | float | np.integer | np.floating):
        raise TypeError(f"the operator {name!r} must return one number, the target, but it returned {result!r}")


class TabularJob:
    def __init__(self, problem: Problem, method: Method) -> None:
        simulator, protocol, operator = problem.simulator, problem.protocol, method.operator
        self.agent, self.explore, self.target = AGENTS[method.agent], RULES[protocol.exploration], operator.target
        size = problem.grid.states * simulator.actions * (8 * (max(self.agent.plane, 1) + 1))
        size += problem.grid.states * simulator.actions * protocol.checkpoints if protocol.steps else 0
        if size > MAX_TABLE_BYTES:
            raise ValueError(
                f"a table of {problem.grid.states:,} states × {simulator.actions} actions needs {size / 2**30:,.1f} GiB"
                f" for each trial, and the limit is {MAX_TABLE_BYTES // 2**30} GiB: use fewer bins"
            )
        check_target(method.name, self.target, simulator.actions)
        if operator.betas.mean > 1 + 1e-9:
            log.warning(f"{method.name}: the mean of β is {operator.betas.mean:.3g}; the theorems cover means up to 1")

        plan = training_plan(problem)._replace(save_betas=operator.betas.identical and self.target in FRUGAL)
        self.recipe = Recipe(
            simulator, dict(protocol.options), plan, testing_plan(problem, plan), operator.betas, problem.grid.states,
            self.agent.plane, protocol.initial_q, protocol.score.startswith("steps"), protocol.window,
        )  # fmt: skip
        self.name, self.threads = method.name, simulator.compiled
        self.about = problem.about | {"method": method.name, "agent": method.agent, "beta": operator.betas.label}

        self.key: str | None = None
        self.kernel_key, self.homes = uuid.uuid4().hex, set()
        physics = simulator.reset, simulator.step, simulator.observe, simulator.ending, simulator.actions
        try:
            code = Digest((learner.build, physics, self.explore, self.agent, self.target, numba))
            self.kernel_key, whole = code.hex, Digest((code.hex, self.recipe, self.about))
            self.key, self.homes = whole.hex, code.homes | whole.homes
        except (Undigestable, RecursionError) as reason:
            log.warning(f"{method.name} on {problem.name} is computed afresh and not stored: {reason}")

    def loop(self) -> Callable[..., Any]:
        simulator = self.recipe.simulator
        if not simulator.compiled:
            return learner.build(simulator, self.explore, self.agent, self.target)
        return compiling.kernel(
            self.kernel_key, lambda: learner.build(simulator, self.explore, self.agent, compiling.jitted(self.target))
        )

    def prepare(self) -> None:
        """Compile, here and not in a worker thread, where Ctrl-C couldn't reach it."""
        if not self.threads:
            return
        recipe, rng = self.recipe, stream(0, 0, 0)
        empty = learner.Log(np.empty(0), np.empty(0, int), np.empty(0, np.uint8), np.empty((0, 0, 0), bool))
        model = recipe.simulator.create(**recipe.options)
        try:
            self.loop()(model, np.empty((0, 0, 0)), recipe.training, empty, np.empty(0), 0, 0, rng, rng, rng)
        except NumbaError as error:
            causes = [line.strip() for line in str(error).splitlines() if "Untyped" in line or "Unknown" in line]
            raise TypeError(
                f"numba can't compile the operator {self.name!r}. Keep to arithmetic, math and NumPy, or pass "
                f"simulator='gymnasium' to run it interpreted. numba says: {causes[0] if causes else error}"
            ) from None

    def stoppable(self, cancelled: Callable[[], bool]) -> Callable[..., Any]:
        loop = self.loop()

        def play(*arguments: Any) -> Any:
            if cancelled():
                raise Cancelled
            return loop(*arguments)

        return play

    def run(self, seed: int, trial: int, cancelled: Callable[[], bool]) -> tuple[dict[str, Any], np.ndarray]:
        return self.recipe.run(self.stoppable(cancelled), seed, trial)

    def test(self, seed: int, trial: int, table: np.ndarray, diverged: bool, cancelled: Callable[[], bool]) -> float:
        """The test score, under this job's settings, of a table that was learned before."""
        recipe = self.recipe
        model = recipe.simulator.create(**recipe.options)
        played, _, _ = recipe.test(self.stoppable(cancelled), model, table, diverged, seed, trial)
        recipe.simulator.close(model)
        return mean(recipe.scores(played))
