"""What a user declares of their simulator: its functions, actions, states and options."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from rso.envs.own.view import View, is_number
from rso.envs.simulator import Dimension
from rso.jit.copies import fresh
from rso.parameters import flag, number, parse, whole

#: An observation is in single precision, which holds no larger count exactly.
MAX_COUNT = 2**24
RESET, STEP = ("rng",), ("state", "action", "rng")


def plain(name: str, function: Any, arguments: tuple[str, ...]) -> FunctionType:
    """The Python function, without any `@njit`, if it takes these arguments and then only options."""
    function, form = getattr(function, "py_func", function), f"def {name}({', '.join(arguments)})"
    if not isinstance(function, FunctionType):
        raise TypeError(f"{name} must be a plain function, as in `{form}`, not {function!r}")
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    if (
        len(parameters) < len(arguments)
        or any(item.default is item.empty for item in parameters[len(arguments) :])
        or any(item.kind is not item.POSITIONAL_OR_KEYWORD for item in parameters)
    ):
        raise TypeError(
            f"{name} takes ({', '.join(signature.parameters)}), but it must be as in `{form}`. "
            "Options may follow, each with a default and with no * before them"
        )
    return function


def defaults(function: FunctionType, arguments: tuple[str, ...]) -> dict[str, Any]:
    """The function's options."""
    return {item.name: item.default for item in list(inspect.signature(function).parameters.values())[len(arguments) :]}


def like(default: Any, name: str, value: Any) -> Any:
    """An option's value in the type of its default, where that loses nothing, so that it needs no new compilation."""
    if isinstance(default, bool):
        return flag(name, value)
    if is_number(default):
        value = value if parse(value) in (-math.inf, math.inf) else number(name, value)
        return int(value) if isinstance(default, int | np.integer) and float(value).is_integer() else float(value)
    return np.asarray(parse(value)) if isinstance(default, np.ndarray) else parse(value)


def dimension(entry: Any) -> Dimension:
    match entry:
        case (low, high) if is_number(low) and is_number(high) and low < high:
            return Dimension(float(low), float(high))
        case int() | float() if 1 <= entry <= MAX_COUNT and entry == int(entry):
            return Dimension(0, int(entry) - 1, int(entry))
    raise ValueError(
        f"each entry of states must be a (low, high) pair or a count from 1 to {MAX_COUNT:,}, "
        f"as in states=[(0, 1), 5], not {entry!r}"
    )


class Simulator:
    """An environment of your own, which `rso.run` compiles into the learner. docs/environments.md has an example.

    `reset(rng)` returns a start state, and `step(state, action, rng)` returns `(next_state, reward, terminated)`.
    Any further arguments of theirs have defaults, and are the simulator's options. `actions` counts the actions.
    A state is a tuple of numbers, or one number. `states` has an entry for each: a `(low, high)` pair, or a count n for
    a whole number from 0 to n − 1.

    Calling a simulator, with any options, makes a Gymnasium environment of it.
    """

    def __init__(
        self, reset: Callable[..., Any], step: Callable[..., Any], *, actions: int, states: Any, name: str = "simulator"
    ) -> None:
        self.reset, self.step = plain("reset", reset, RESET), plain("step", step, STEP)
        self.actions, entries = whole("actions", actions), parse(states)
        self.dimensions = tuple(map(dimension, entries if isinstance(entries, tuple) and entries else [entries]))
        self.__name__ = str(name).strip() or "simulator"  # as for any function that makes an environment

    def __repr__(self) -> str:
        return f"<Simulator {self.__name__!r}: {len(self.dimensions)} numbers in a state, {self.actions} actions>"

    def arguments(self, /, **options: Any) -> tuple[dict[str, Any], ...]:
        """The values of all the options of `reset`, and of all those of `step`."""
        each = defaults(self.reset, RESET), defaults(self.step, STEP)
        known = each[0] | each[1]
        if strange := options.keys() - known.keys():
            names = ", ".join(known) or "none"
            raise ValueError(f"{self.__name__} has no option {min(strange)!r}; its options are: {names}")
        return tuple({name: like(own[name], name, options.get(name, own[name])) for name in own} for own in each)

    def __call__(self, /, *, render_mode: str | None = None, **options: Any) -> View:
        if render_mode:
            raise ValueError(f"{self.__name__} is a Simulator, which has no picture to render or animate")
        for_reset, for_step = self.arguments(**options)
        reset, step = fresh(self.reset, compiled=False), fresh(self.step, compiled=False)
        return View(partial(reset, **for_reset), partial(step, **for_step), self.actions, self.dimensions)
