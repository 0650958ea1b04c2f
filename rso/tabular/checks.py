"""Trying a user's operator or agent before any training, so that a slip shows at once and in a few lines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rso import memory
from rso.agents import Step
from rso.jit import compiling
from rso.jit.code import is_ours
from rso.jit.copies import fresh
from rso.jit.mistakes import explained
from rso.jit.tricks import read_only
from rso.methods import Method
from rso.operators import Transition, transition
from rso.parameters import unknown
from rso.store.digest import Digest


def example_transition(method: Method, actions: int) -> Transition:
    row, next_row = np.linspace(1.0, 2.0, actions), np.linspace(1.5, 2.5, actions)
    return transition(
        row=read_only(row),
        next_row=read_only(next_row),
        action=0,
        reward=1.0,
        discount=0.9,
        value=2.0,
        next_value=2.5,
        beta=0.5,
        same_state=False,
        update=1,
        visits=1.0,
        parameters=method.parameter_values,
    )


def example_step(method: Method, actions: int) -> Step:
    uniform = (1 / actions,) * actions
    return Step(
        state=0,
        chosen=0,
        played=0,
        explored=False,
        reward=1.0,
        discount=0.9,
        next_state=0,
        next_action=0,
        update=1,
        beta=0.5,
        rate=0.5,
        visit_decay=0.0,
        first_is_reward=False,
        next_alpha=0.1,
        base=uniform,
        next_base=uniform,
        parameters=method.parameter_values,
    )


def tried(what: str, function: Any, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        advice = None
        if isinstance(error, AttributeError) and isinstance(error.obj, Transition | memory.Experience):
            advice = f"It reads an {unknown('field', error.name, error.obj._fields[:-1])}."
        raise explained(f"{what} raised {type(error).__name__}", error, function, advice) from None


def check_operator(method: Method, actions: int) -> None:
    what, function = f"the operator {method.name!r}", method.operator.target
    result = tried(what, function, partial(method.target, example_transition(method, actions)))
    if not isinstance(result, int | float | np.integer | np.floating):
        advice = "End it with `return` and the target." if result is None else "Reduce an array, as with .max()."
        problem = ValueError(f"it returned {result!r}")
        raise explained(f"{what} must return one number", problem, function, advice) from None
    method.operator.refuse_own_randomness()


def check_own_agent(method: Method, states: int, actions: int) -> None:
    what, function = f"the agent {method.name!r}", method.rule.function
    if Digest(function).random:
        raise ValueError(
            f"{what} draws random numbers of its own, which the trial's seed doesn't cover: read step.coin"
        )
    table = np.zeros((states, len(method.rule.planes), actions))
    update = method.ready_rule.update(method.target, actions, compiled=False)
    with np.errstate(all="ignore"):
        tried(what, function, partial(update, table, example_step(method, actions)))


def compiler_says(function: Callable[..., Any], *arguments: Any) -> Exception | None:
    try:
        with compiling.interruptible():
            compiling.kernel(function)(*arguments)
    except Exception as error:  # numba has no one kind of error for code that it can't take
        return error
    return None


def compile_error(method: Method, states: int, actions: int) -> Exception | None:
    """Why numba can't compile a user's operator or agent, if it can't."""
    if not is_ours(getattr(method.operator.target, "__module__", None)):
        target = fresh(method.target, compiled=True)
        if cause := compiler_says(lambda t: float(target(t)), example_transition(method, actions)):
            return explained(f"numba can't compile the operator {method.name!r}", cause, method.operator.target)
    if method.own_agent:
        update = method.ready_rule.update(method.target, actions, compiled=True)
        table = np.zeros((states, len(method.rule.planes), actions))
        if cause := compiler_says(update, table, example_step(method, actions)):
            return explained(f"numba can't compile the agent {method.name!r}", cause, method.rule.function)
    return None
