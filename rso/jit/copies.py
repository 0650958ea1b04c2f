"""Copies of a user's functions, made anew for each compilation."""

from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import is_jitted

from rso.jit.code import attribute_names, global_names, is_library, is_ours
from rso.jit.tricks import INLINED


def fresh(value: Any, compiled: bool, names: frozenset[str] = frozenset(), done: dict[int, Any] | None = None) -> Any:
    """A new copy of a user's function and of the helpers that it calls, all compiled or all interpreted.

    numba freezes globals when it compiles, so a helper that is already compiled may hold old values.
    """
    done = {} if done is None else done
    if isinstance(value, ModuleType) and not is_library(value):
        module, used = ModuleType(value.__name__), names & vars(value).keys()
        copies = {name: fresh(vars(value)[name], compiled, names - {name}, done) for name in used}
        vars(module).update(vars(value) | copies)
        return module
    function = value.py_func if is_jitted(value) else value
    if is_ours(type(value).__module__):  # an Operator that another one calls
        function = getattr(value, "target", value)
    if not isinstance(function, FunctionType) or is_library(function):
        return value
    if id(function) not in done:
        code, scope = function.__code__, dict(function.__globals__)
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
        copy.__kwdefaults__ = function.__kwdefaults__
        # A user's operator may allocate, as in np.exp(t.row), and a wrong index must raise.
        options = INLINED | ({} if is_ours(function.__module__) else {"_nrt": True, "boundscheck": True})
        done[id(function)] = numba.njit(copy, **options) if compiled else copy
        names = attribute_names(code)
        scope.update({name: fresh(scope[name], compiled, names, done) for name in global_names(code) & scope.keys()})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = fresh(original.cell_contents, compiled, names, done)
    return done[id(function)]
