"""The digests of a problem, from which the keys of its trials and of its compiled loops are made."""

from dataclasses import replace
from typing import NamedTuple

import numba

from rso.store import keys
from rso.store.digest import Digest, Trusted
from rso.tabular import loop
from rso.tabular.problems import Problem
from rso.tabular.training import Training


class ProblemKeys(NamedTuple):
    """The digests that the jobs of one problem share."""

    physics: str  #: of the code that is compiled into a loop
    identity: str  #: of what tells it from another problem with the same name and settings
    whole: Digest


def problem_keys(problem: Problem) -> ProblemKeys:
    simulator, settings, plan = problem.simulator, problem.settings, problem.training
    compiled = loop.build, simulator.reset, simulator.step, simulator.observe, simulator.ending
    # Trust ends at a user's `reset` and `step`, which our functions enclose: a digest checks all that those reach.
    physics = Digest(Trusted((compiled, simulator.actions, len(simulator.dimensions), numba)))
    physics_key = physics.hex
    if physics.doubt:  # each `version` then has a loop of its own
        physics_key = Digest((keys.key(physics, settings.version), settings.version)).hex
    # A schedule counts by its values, where those are all known in advance.
    functions = settings.functions if settings.steps else []
    schedules = functions, plan.rates, plan.temperatures, plan.epsilons
    own = keys.problem_digest((simulator.source, schedules), settings.options)
    identity, code = keys.key(own, settings.version), (Training, Problem.plan_for)
    whole = Digest(Trusted((identity, replace(simulator, source=None), problem.about.settings, plan, code)))
    whole.doubt, whole.homes = own.doubt, own.homes
    return ProblemKeys(physics_key, identity, whole)
