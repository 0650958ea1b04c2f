"""Calling a user's function from compiled code, with values that can change without another compilation."""

import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np


def arguments_of(function: Any) -> list[inspect.Parameter]:
    """Those of a plain function itself, and not of one that it wraps."""
    if not isinstance(function, FunctionType):
        return []
    return list(inspect.signature(function, follow_wrapped=False).parameters.values())


def keyword_numbers(function: Any) -> dict[str, float]:
    """The arguments of a function whose defaults are numbers, with those defaults."""
    return {
        argument.name: argument.default.item() if isinstance(argument.default, np.generic) else argument.default
        for argument in arguments_of(function)
        if isinstance(argument.default, int | float | np.integer | np.floating)
        and not isinstance(argument.default, bool)
        and argument.kind != argument.POSITIONAL_ONLY
    }


def lookups(array: str, values: Mapping[str, float], first: int = 0) -> dict[str, str]:
    """For each value, the source text that reads it from an array of floats. A whole number stays one."""
    return {
        name: f"int({array}[{place}])" if isinstance(value, int) else f"{array}[{place}]"
        for place, (name, value) in enumerate(values.items(), first)
    }


def plain(function: Any) -> Any:
    """A copy whose keyword numbers default to None, so that its digest doesn't depend on their values.

    It has no keyword-only arguments either, which numba binds wrongly.
    """
    numbers, arguments = keyword_numbers(function), arguments_of(function)
    given = [argument for argument in arguments if argument.default is not argument.empty]
    defaults = tuple(None if argument.name in numbers else argument.default for argument in given)
    code = function.__code__
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    copy = FunctionType(code, function.__globals__, function.__name__, defaults, function.__closure__)
    vars(copy).update(vars(function))
    return copy


def with_keywords(function: Any, arguments: list[str], keywords: Mapping[str, str]) -> Callable[..., Any]:
    """A function of `arguments` that calls `function` with the first of them, and with each keyword's expression.

    numba has no `**keywords`, so the call is written out as source text.
    """
    listed = "".join(f", {name}={expression}" for name, expression in keywords.items())
    source = f"lambda {', '.join(arguments)}: function({arguments[0]}{listed})"
    return eval(compile(source, __file__, "eval"), {"function": plain(function), "__name__": __name__})
