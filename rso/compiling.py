"""Compiling the learner, once for each combination of code and never with stale values."""

import threading
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import is_jitted

from rso.digest import attribute_names, global_names, is_library, is_ours
from rso.fast import INLINED

_kernels: dict[Any, Callable[..., Any]] = {}
_lock = threading.Lock()


def jitted(value: Any, attributes: frozenset[str] = frozenset(), done: dict[int, Any] | None = None) -> Any:
    """A fresh compiled copy of a user's function and of the helpers that it calls.

    numba freezes globals when it compiles, so a helper that is already compiled may hold old values.
    """
    done = {} if done is None else done
    function = value.py_func if is_jitted(value) else value
    if isinstance(value, ModuleType) and not is_library(value):
        module = ModuleType(value.__name__)
        used = attributes & vars(value).keys()
        vars(module).update({name: jitted(vars(value)[name], attributes - {name}, done) for name in used})
        return module
    function = getattr(function, "target", function)  # an operator that another one calls
    if not isinstance(function, FunctionType) or is_library(function):
        return value
    if id(function) not in done:
        code, scope = function.__code__, dict(function.__globals__)
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
        # A user's operator may allocate, as in np.exp(t.row), and a wrong index must raise.
        options = INLINED | ({} if is_ours(function.__module__) else {"_nrt": True, "boundscheck": True})
        done[id(function)] = numba.njit(copy, **options)
        attributes = attribute_names(code)
        scope.update({name: jitted(scope[name], attributes, done) for name in global_names(code) & scope.keys()})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = jitted(original.cell_contents, attributes, done)
    return done[id(function)]


def kernel(key: Any, build: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
    """The compiled form of the loop that `build` makes. It releases the GIL, so threads run trials side by side."""
    with _lock:
        if key not in _kernels:
            loop = numba.njit(build(), boundscheck=True, **INLINED)
            # Arguments enter through a function that counts references; without one, each generator would leak.
            _kernels[key] = numba.njit(lambda *arguments: loop(*arguments), nogil=True)
        return _kernels[key]
