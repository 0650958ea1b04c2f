"""Trying a user's operator before any training, so that a slip shows at once and in a few lines."""

import numpy as np

from rso.jit import compiling
from rso.jit.code import is_ours
from rso.jit.copies import fresh
from rso.jit.mistakes import explained
from rso.jit.tricks import read_only
from rso.operators import Target, Transition, transition
from rso.parameters import unknown


def example(actions: int) -> Transition:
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
    )


def check_target(name: str, target: Target, actions: int) -> None:
    """Try the operator on one transition, so that a slip shows before any training, in a few lines."""
    t = example(actions)
    try:
        result = target(t)
    except Exception as error:
        advice = None
        if isinstance(error, AttributeError) and error.obj is t:
            advice = f"It reads an {unknown('field', error.name, t._fields)}."
        raise explained(f"the operator {name!r} raised {type(error).__name__}", error, target, advice) from None
    if not isinstance(result, int | float | np.integer | np.floating):
        advice = "End it with `return` and the target." if result is None else "Reduce an array, as with .max()."
        problem = ValueError(f"it returned {result!r}")
        raise explained(f"the operator {name!r} must return one number", problem, target, advice) from None


def compile_error(target: Target, actions: int) -> Exception | None:
    """Why numba can't compile the operator, if it can't."""
    if is_ours(getattr(target, "__module__", None)):
        return None
    compiled = fresh(target, compiled=True)
    try:
        with compiling.interruptible():
            compiling.kernel(lambda t: float(compiled(t)))(example(actions))
    except Exception as error:  # numba has no one kind of error for code that it can't take
        return error
    return None
