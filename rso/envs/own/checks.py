"""Trying a user's simulator before any training, so that a slip shows at once and in a few lines."""

import inspect
import random
import re
import traceback
from collections.abc import Iterator, Mapping
from dis import get_instructions
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from rso.envs.own.definition import Simulator
from rso.jit import compiling
from rso.jit.code import codes, is_library
from rso.jit.copies import fresh
from rso.jit.mistakes import explained, is_users

#: Random play has so many episodes, of at most so many steps.
EPISODES, STEPS = 10, 100
#: What to write instead, for the first pattern that numba's message matches.
ADVICE = {
    r"attribute 'choice'": "Draw an index with rng.integers(0, n), or compare rng.random() with a probability.",
    r"(?s)integers.*missing": "Give both ends, as in rng.integers(0, n).",
    r"function clip": "For one number, write min(max(x, low), high).",
    r"read-?only|STORE_GLOBAL": "Globals can only be read: keep whatever changes in the state.",
    r"unify": "Give a variable one type throughout, and give every `return` the same shape.",
    r"<class '(list|dict|set)'>|reflected": "Use a tuple or a NumPy array for a global list, dict or set.",
}
GENERAL = "Keep to arithmetic, math, NumPy and plain functions, or pass simulator='gymnasium' to run it interpreted."


def values_read(function: FunctionType) -> Iterator[tuple[Any, int | None]]:
    """The globals, outer variables and attributes of modules that a function reads, each with its line."""
    scopes = {"LOAD_GLOBAL": function.__globals__, "LOAD_DEREF": inspect.getclosurevars(function).nonlocals}
    value = None
    for step in (step for code in codes(function.__code__) for step in get_instructions(code)):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, step.argval, None)
        else:
            value = scopes[step.opname].get(step.argval) if step.opname in scopes else None
        yield value, step.positions.lineno if step.positions else None


def is_random(value: Any) -> bool:
    """Whether it is a module of random numbers, a generator, or a method of one."""
    generators = np.random.Generator, np.random.RandomState, random.Random
    sources = random, np.random, np.random.default_rng
    return any(value is source for source in sources) or isinstance(getattr(value, "__self__", value), generators)


def refuse_own_randomness(own: Simulator) -> None:
    """It reads the code, helpers included, since random play may never come upon the line that draws."""
    functions = [own.reset, own.step]
    for function in functions:
        for value, line in values_read(function):
            if is_random(value):
                raise ValueError(
                    f"{function.__name__} draws random numbers of its own on line {line}, which the trial's seed "
                    "doesn't cover: draw from the `rng` that reset and step are given, as in rng.normal(0, 1)"
                )
            helper = value.py_func if is_jitted(value) else value
            if isinstance(helper, FunctionType) and not is_library(helper) and helper not in functions:
                functions.append(helper)


def random_play(own: Simulator, options: Mapping[str, Any]) -> list[Any]:
    """The states and rewards of some play that should be the same each time."""
    env, history = own(**options), []
    for episode, actions in enumerate(np.random.default_rng(0).integers(own.actions, size=(EPISODES, STEPS))):
        env.reset(seed=episode)
        history.append(env.state)
        for action in actions.tolist():
            _, reward, terminated, _, _ = env.step(action)
            history.append((env.state, reward))
            if terminated:
                break
    return history


def check(own: Simulator, options: Mapping[str, Any]) -> None:
    """All that can be checked without compiling."""
    own.arguments(**options)
    refuse_own_randomness(own)
    try:
        first, second = random_play(own, options), random_play(own, options)
    except Exception as error:
        if not any(is_users(frame.filename) for frame in traceback.extract_tb(error.__traceback__)):
            raise error.with_traceback(None) from None  # the view has refused a result, and says why
        advice = f"The actions are numbered from 0 to {own.actions - 1}, and a state is a plain tuple or one number."
        raise explained(f"{own.__name__} raised {type(error).__name__}", error, own.step, advice) from None
    if first != second:
        raise ValueError(
            f"{own.__name__} gives different episodes under the same seed and actions, so no trial could be repeated: "
            "keep whatever changes in the state, and draw only from `rng`"
        )


def check_compiles(own: Simulator, options: Mapping[str, Any]) -> None:
    """Say why numba can't compile `reset` or `step`, if it can't. It is slow, so it waits until a loop has failed."""
    env, rng = own(**options), np.random.default_rng(0)
    env.reset(seed=0)
    calls = (own.reset, (rng,)), (own.step, (env.state, 0, rng))
    for (function, arguments), more in zip(calls, own.arguments(**options), strict=True):
        try:
            with compiling.interruptible():
                fresh(function, compiled=True).compile(tuple(map(numba.typeof, (*arguments, *more.values()))))
        except Exception as error:  # numba has no one kind of error for code that it can't take
            advice = next((text for pattern, text in ADVICE.items() if re.search(pattern, str(error))), GENERAL)
            raise explained(f"numba can't compile {own.__name__}", error, function, advice) from None
