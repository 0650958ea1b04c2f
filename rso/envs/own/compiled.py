"""A user's `reset` and `step` in the form that the compiled learner calls, with checks that cost next to nothing."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rso.envs.own import checks, definition
from rso.envs.simulator import Dimension, Simulator
from rso.jit.copies import fresh
from rso.jit.tricks import inline

Convert = Callable[[Any], Any]


@dataclass(frozen=True)
class Compiled(Simulator):
    """Its `source` is the user's definition."""

    def __reduce__(self) -> tuple[Any, ...]:
        return compiled, (self.source,)  # numba knows an `inline` function only in the process that made it

    def explain_compiling(self, options: Mapping[str, Any]) -> None:
        checks.check_compiles(self.source, options)

    def explain_running(self, error: Exception) -> None:
        if isinstance(error, IndexError):  # it comes with no traceback
            raise IndexError(
                f"an index is out of bounds in {self.source.__name__}, or in a method of your own: "
                "pass simulator='gymnasium' to see the line"
            ) from None


@inline
def as_float(number: Any) -> Any:
    return np.float64(number)


def converter(dimension: Dimension) -> Convert:
    size = dimension.size or 0

    def as_count(number: Any) -> Any:
        if not (0 <= number < size and number == np.int64(number)):
            raise ValueError("the simulator gave a state outside its `states`: pass simulator='gymnasium' to see it")
        return np.int64(number)

    return inline(as_count) if size else as_float


def in_turn(converters: Sequence[Convert]) -> Convert:
    """Applies each function to its own number of a tuple. numba can't loop over numbers of different types."""
    first = converters[0]
    if len(converters) == 1:
        return inline(lambda numbers: (first(numbers[0]),))
    rest = in_turn(converters[1:])
    return inline(lambda numbers: (first(numbers[0]),) + rest(numbers[1:]))  # noqa: RUF005


def model(own: definition.Simulator, /, **options: Any) -> tuple[tuple[Any, ...], ...]:
    """The options reach the loop as data, so that a new value compiles nothing."""
    return tuple(tuple(arguments.values()) for arguments in own.arguments(**options))


def compiled(own: definition.Simulator) -> Compiled:
    """Nothing is compiled until a loop calls it."""
    own_reset, own_step = fresh(own.reset, compiled=True), fresh(own.step, compiled=True)
    # A state always has the declared types, so that `return 0, 0` may start an episode whose states are floats.
    converters = [converter(dimension) for dimension in own.dimensions]
    if len(converters) == 1:
        typed, observe = converters[0], inline(lambda state: (as_float(state),))
    else:
        typed, observe = in_turn(converters), in_turn([as_float] * len(converters))

    @inline
    def reset(model: Any, rng: np.random.Generator) -> Any:
        return typed(own_reset(rng, *model[0]))

    @inline
    def step(model: Any, state: Any, action: int, rng: np.random.Generator) -> tuple[Any, float, bool, bool]:
        result = own_step(state, action, rng, *model[1])
        if result is None:
            raise ValueError("a path through the simulator's step ends without `return`")
        next_state, reward, terminated = result
        if not math.isfinite(as_float(reward)):
            raise ValueError("the simulator gave a reward that is NaN or infinite")
        return typed(next_state), as_float(reward), bool(terminated), False

    return Compiled(own.actions, own.dimensions, reset, step, observe, partial(model, own), source=own)
