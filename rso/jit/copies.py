"""Copies of a user's functions, made anew for each compilation."""

import builtins
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import is_jitted

from rso.jit.code import attribute_names, global_names, is_library, is_ours
from rso.jit.tricks import INLINED


def unchanged(value: Any) -> Any:
    return value


def copied(value: Any, finish: Callable[[Any], Any] = unchanged, swap: Callable[[Any], Any] = unchanged) -> Any:
    """A copy of a function and of the helpers that it calls.

    Each copy passes through `finish`. Whatever else they name, such as a library, passes through `swap`.
    """
    done: dict[int, Any] = {}

    def copy_of(value: Any, attributes: frozenset[str]) -> Any:
        if isinstance(value, ModuleType) and not is_library(value):
            module, used = ModuleType(value.__name__), attributes & vars(value).keys()
            vars(module).update(vars(value) | {name: copy_of(vars(value)[name], attributes - {name}) for name in used})
            return module
        function = value.py_func if is_jitted(value) else value
        if is_ours(type(value).__module__):  # an Operator that another one calls
            function = getattr(value, "target", value)
        if not isinstance(function, FunctionType) or is_library(function):
            return swap(value)
        if id(function) not in done:
            code, scope = function.__code__, dict(function.__globals__)
            cells = tuple(CellType() for _ in code.co_freevars)
            copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
            copy.__kwdefaults__ = function.__kwdefaults__
            done[id(function)] = finish(copy)
            attributes, known = attribute_names(code), vars(builtins) | scope
            scope.update({name: copy_of(known[name], attributes) for name in global_names(code) & known.keys()})
            for cell, original in zip(cells, function.__closure__ or (), strict=True):
                cell.cell_contents = copy_of(original.cell_contents, attributes)
        return done[id(function)]

    return copy_of(value, frozenset())


def for_numba(function: Any) -> Any:
    # A user's code may allocate, as in np.exp(t.row), and a wrong index must raise.
    options = INLINED | ({} if is_ours(function.__module__) else {"_nrt": True, "boundscheck": True})
    return numba.njit(function, **options)


def fresh(value: Any, compiled: bool) -> Any:
    """A new copy of a user's function and of the helpers that it calls, all compiled or all interpreted.

    numba freezes globals when it compiles, so a helper that is already compiled may hold old values.
    """
    return copied(value, for_numba if compiled else unchanged)
