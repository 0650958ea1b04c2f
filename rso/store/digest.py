"""A digest of everything that determines a result, code included.

Source text and `joblib.hash` both miss a changed global or closure value. So a function counts as its
bytecode, constants, defaults and closure, and the globals and module attributes that it names, recursively.
Docstrings, comments and line numbers don't count. An installed library counts as its version.
"""

import hashlib
import importlib
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dis import get_instructions, hasconst
from functools import cache
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from rso.jit.code import attribute_names, codes, global_names, is_library, is_ours, names_in
from rso.jit.tricks import inline

#: Built-ins and readers through which a user's function gets at values that no digest can follow.
OPAQUE = {
    "eval",
    "exec",
    "globals",
    "vars",
    "__import__",
    "open",
    "read_text",
    "read_bytes",
    "load",
    "loadtxt",
    "read_csv",
}


class Undigestable(Exception):
    """The value can't be told apart from an edited one, so its results must not be stored."""


@contextmanager
def if_digestable(what: str) -> Iterator[None]:
    """Leave the block, with a note, at a value that has no digest."""
    try:
        yield
    except (Undigestable, RecursionError) as reason:
        logging.getLogger("rso").warning(f"{what} is computed afresh and not stored: {reason}")


@cache
def instructions(code: CodeType) -> list[tuple[str, Any]]:
    """The code with constants in place of their positions, which a docstring would shift."""
    steps = get_instructions(code)
    return [(step.opname, code.co_consts[step.arg or 0] if step.opcode in hasconst else step.argval) for step in steps]


class Digest:
    """`Digest(value).hex`. `homes` holds the user's modules that the value draws on."""

    def __init__(self, value: Any) -> None:
        self.hash = hashlib.sha256(sys.implementation.cache_tag.encode())
        self.seen: dict[int, tuple[int, Any]] = {}
        self.modules: dict[str, ModuleType] = {}
        self.attributes: set[str] = set()
        self.homes: set[str] = set()
        self.add(value)
        # A module may be passed around before it is read, so any attribute name that any of the code uses counts.
        done: set[tuple[str, str]] = set()
        while (
            todo := {
                (key, name) for key, module in self.modules.items() for name in self.attributes & vars(module).keys()
            }
            - done
        ):
            done |= todo
            for key, name in sorted(todo):
                module = self.modules[key]
                attribute = vars(module)[name]
                if not (
                    is_library(module)
                    and (callable(attribute) or isinstance(attribute, ModuleType))
                    and is_library(attribute)
                ):
                    self.add((key, name, attribute))
        self.hex = self.hash.hexdigest()

    def write(self, *parts: Any) -> None:
        self.hash.update(repr(parts).encode())

    def add(self, value: Any) -> None:
        kind = type(value)
        if value is None or value is ... or kind in (bool, int, float, complex, str, bytes, range):
            self.write(value)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.write(value.dtype.descr, value.shape)
            self.hash.update(value.tobytes())
        elif kind in (tuple, list):
            self.write(kind.__name__, len(value))
            for item in value:
                self.add(item)
        elif kind in (dict, MappingProxyType):
            self.add(list(value.items()))
        elif kind in (set, frozenset):
            self.write(sorted(Digest(item).hex for item in value))
        elif kind is CodeType:
            self.write(value.co_varnames, value.co_argcount, value.co_exceptiontable)
            self.add(instructions(value))
        elif id(value) in self.seen:
            self.write("again", self.seen[id(value)][0])
        else:
            self.seen[id(value)] = len(self.seen), value  # holding the value keeps its id from being reused
            self.add(self.parts(value))

    def origin(self, module_name: str | None) -> Any:
        return getattr(sys.modules.get((module_name or "").partition(".")[0]), "__version__", None)

    def parts(self, value: Any) -> Any:
        """What an object is made of."""
        if isinstance(value, ModuleType):
            self.modules[value.__name__] = value
            if is_library(value):
                return value.__name__, str(self.origin(value.__name__))
            self.homes.add(value.__name__)
            return value.__name__
        if value is inline:  # it registers code with numba, and changes no result
            return None
        if isinstance(value, FunctionType):
            return self.function_parts(value)
        if isinstance(value, type | BuiltinFunctionType) and is_library(value):
            owner = getattr(value, "__self__", None)
            return value.__qualname__, str(self.origin(value.__module__)), owner
        if isinstance(value, type):
            self.homes.add(value.__module__)
            members = vars(value).items()
            special = [name for name, member in members if name.startswith(("__", "_abc_")) and not callable(member)]
            return value.__qualname__, value.__bases__, {name: item for name, item in members if name not in special}
        if isinstance(value, np.ufunc) and value.__name__.isidentifier():  # not one made of a Python function
            return value.__name__
        if is_jitted(value):
            return value.py_func, {key: option for key, option in value.targetoptions.items() if key == "fastmath"}
        if isinstance(value, MethodType | staticmethod | classmethod):
            return value.__func__, getattr(value, "__self__", None)
        if isinstance(value, property):
            return value.fget, value.fset
        if value is np.random.mtrand._rand:  # every SciPy distribution holds it, and we never draw from it
            return None
        if hasattr(value, "__wrapped__"):
            return type(value), value.__wrapped__
        try:
            reduced = value.__reduce_ex__(4)
        except Exception as error:
            raise Undigestable(f"it reads a {type(value).__name__}, which has no digest") from error
        return (
            reduced
            if isinstance(reduced, str)
            else [list(part) if isinstance(part, Iterator) else part for part in reduced]
        )

    def function_parts(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        own: Any = (
            function.__defaults__,
            function.__kwdefaults__,
            [cell.cell_contents for cell in function.__closure__ or ()],
        )
        if is_library(function):
            return function.__qualname__, str(self.origin(scope.get("__name__"))), code.co_code, own
        names, attributes = global_names(code), attribute_names(code)
        if not is_ours(scope.get("__name__")):
            self.homes.add(scope.get("__name__", "__main__"))
            if opaque := OPAQUE & (names - scope.keys() | attributes):
                raise Undigestable(f"{function.__name__} calls {min(opaque)}, whose result has no digest")
            self.attributes |= {
                constant for part in codes(code) for constant in part.co_consts if isinstance(constant, str)
            }
            imported = [importlib.import_module(name) for name in sorted(names_in(code, "IMPORT_NAME")) if name]
            own += imported, vars(function)
        self.attributes |= attributes
        return code, own, {name: scope[name] for name in sorted(names & scope.keys())}
