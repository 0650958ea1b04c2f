"""A digest of everything that determines a result, code included, and whether we can vouch for it.

Source text and `joblib.hash` both miss a changed global or closure value. So a function counts as its
bytecode, constants, defaults and closure, and the globals and module attributes that it names, recursively.
Docstrings, comments and line numbers don't count. An installed library counts as its version.

We trust what our own code and the libraries reach. All that a user's code or values reach must be `inert`.
"""

import builtins
import hashlib
import os
import sys
from collections.abc import Iterator
from dis import get_instructions, hasconst
from functools import cache
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from numba.extending import is_jitted

from rso.jit.code import attribute_names, codes, global_names, is_library, is_ours, names_in, replaced_methods
from rso.jit.tricks import inline
from rso.store import inert
from rso.store.versions import version, with_requirements


class Trusted(NamedTuple):
    """Marks a value that our code or a library reaches by itself."""

    value: Any


class Checked(NamedTuple):
    """Marks a value that a user's code reaches."""

    value: Any


@cache
def code_parts(code: CodeType) -> tuple[Any, ...]:
    """Its instructions have constants in place of their positions, which a docstring would shift."""
    steps = [
        (step.opname, code.co_consts[step.arg or 0] if step.opcode in hasconst else step.argval)
        for step in get_instructions(code)
    ]
    return code.co_varnames, code.co_argcount, code.co_exceptiontable, steps


@cache
def trusted_code(code: CodeType) -> str:
    """Bytecode never changes, and ours is most of every digest. A user's is read each time, for the files it names."""
    return Digest(Trusted(code_parts(code))).hex


def module_of(value: Any) -> str:
    return getattr(value, "__module__", None) or "builtins"


class Digest:
    """`Digest(value).hex` holds from one day to the next, unless there is a `doubt`, which says why not.

    `homes` holds the user's modules that the value draws on, and `random` says if their code uses random numbers.
    """

    def __init__(self, value: Any) -> None:
        self.hash = hashlib.sha256(sys.implementation.cache_tag.encode())
        self.doubt: str | None = None
        self.homes: set[str] = set()
        self.random = False
        self.seen: dict[tuple[int, bool], tuple[int, Any]] = {}
        # The modules that were reached and the attribute names that were used, by whether trusted code did so.
        self.modules: dict[tuple[str, bool], ModuleType] = {}
        self.attributes: dict[bool, set[str]] = {True: set(), False: set()}
        try:
            self.add(value, trusted=False)
            self.add_attributes()
        except RecursionError:
            self.suspect("it reaches values that are nested too deeply")
        self.hex = self.hash.hexdigest()

    def suspect(self, reason: str) -> None:
        self.doubt = self.doubt or reason

    def check(self, module: str, *names: str) -> None:
        """A user's code reaches these names of an installed module."""
        if culprit := inert.impure(module, names):
            self.suspect(f"it uses {culprit}")
        package = inert.package(module)
        self.random |= package == "random" or (package == "numpy" and "random" in (*module.split("."), *names))
        self.random |= package == "scipy" and "rvs" in self.attributes[False]

    def write(self, *parts: Any) -> None:
        self.hash.update(repr(parts).encode())

    def add_attributes(self) -> None:
        """A module may be passed around before it is read, so any attribute name that any of the code uses counts."""
        done: set[tuple[str, bool, str]] = set()
        while todo := {(*key, name) for key in self.modules for name in self.attributes[key[1]]} - done:
            done |= todo
            for module_name, trusted, name in sorted(todo):
                module = self.modules[module_name, trusted]
                attribute, installed = vars(module).get(name), is_library(module)
                if installed:
                    self.check(module_name, name)
                its_own_code = (callable(attribute) or isinstance(attribute, ModuleType)) and is_library(attribute)
                if attribute is not None and not (installed and its_own_code):
                    self.add((module_name, name, attribute), trusted or installed)

    def add(self, value: Any, trusted: bool) -> None:
        kind = type(value)
        if value is None or value is ... or kind in (bool, int, float, complex, str, bytes, range):
            self.write(value)
            if kind is str and not trusted and os.sep in value and os.path.isfile(os.path.expanduser(value)):
                self.suspect(f"it names the file {value}")
        elif kind in (Trusted, Checked):
            self.add(value.value, kind is Trusted)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.write(value.dtype.descr, value.shape)
            self.hash.update(value.tobytes())
        elif kind in (tuple, list):
            self.write(kind.__name__, len(value))
            for item in value:
                self.add(item, trusted)
        elif kind in (dict, MappingProxyType):
            self.add(list(value.items()), trusted)
        elif kind in (set, frozenset):
            self.add(sorted(value, key=lambda item: Digest(item).hex), trusted)
        elif kind is CodeType:
            self.add(trusted_code(value) if trusted else code_parts(value), trusted)
        elif (id(value), trusted) in self.seen:
            self.write("again", self.seen[id(value), trusted][0])
        else:
            self.seen[id(value), trusted] = len(self.seen), value  # holding the value keeps its id from being reused
            self.add(self.parts(value, trusted), trusted)

    def parts(self, value: Any, trusted: bool) -> Any:
        """What an object is made of."""
        if isinstance(value, ModuleType):
            return self.module_parts(value, trusted)
        if value is inline:  # it registers code with numba, and changes no result
            return None
        if isinstance(value, FunctionType):
            return self.function_parts(value, trusted)
        if isinstance(value, type):
            return self.class_parts(value, trusted)
        if isinstance(value, BuiltinFunctionType):
            return self.installed(value, trusted), None if isinstance(value.__self__, ModuleType) else value.__self__
        if isinstance(value, EnvSpec | WrapperSpec):
            return self.spec_parts(value)
        if isinstance(value, np.ufunc) and value.__name__.isidentifier():  # not one made of a Python function
            return value.__name__, version("numpy"), version("scipy")
        if is_jitted(value):
            return value.py_func, {key: option for key, option in value.targetoptions.items() if key == "fastmath"}
        if isinstance(value, MethodType | staticmethod | classmethod):
            return value.__func__, getattr(value, "__self__", None)
        if isinstance(value, property):
            return value.fget, value.fset
        if value is np.random.mtrand._rand:  # every SciPy distribution holds it, and a trial seeds it
            return type(value)
        if hasattr(value, "__wrapped__"):
            return type(value), value.__wrapped__
        return self.object_parts(value)

    def installed(self, value: Any, trusted: bool) -> tuple[str, str]:
        """A library's class or function."""
        # A decorator's wrapper takes the `__module__` of what it wraps.
        module = value.__globals__.get("__name__", "") if isinstance(value, FunctionType) else module_of(value)
        if not trusted:
            self.check(module, value.__name__)
        return value.__qualname__, version(module.partition(".")[0])

    def object_parts(self, value: Any) -> Any:
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            self.suspect(f"it reads a {type(value).__name__}, which has no digest")
            return type(value)
        if isinstance(reduced, str):
            return type(value), reduced
        rebuild, *contents = (list(part) if isinstance(part, Iterator) else part for part in reduced)
        # SciPy's distributions hold much of SciPy.
        return type(value), Trusted(rebuild), Trusted(contents) if module_of(value).startswith("scipy.") else contents

    def module_parts(self, module: ModuleType, trusted: bool) -> Any:
        name = module.__name__
        if not is_library(module):
            self.modules[name, trusted] = module
            self.homes.add(name)
            return name
        if not trusted:
            self.check(name)
            if not inert.impure(name):
                self.modules[name, trusted] = module
        return name, version(name.partition(".")[0])

    def class_parts(self, kind: type, trusted: bool) -> Any:
        if is_library(kind):
            return self.installed(kind, trusted), replaced_methods(kind)
        self.homes.add(kind.__module__)
        # Beside methods, the names with underscores hold Python's own bookkeeping.
        own = {
            name: item for name, item in vars(kind).items() if callable(item) or not name.startswith(("__", "_abc_"))
        }
        parts = kind.__qualname__, kind.__bases__, own
        return Trusted(parts) if is_ours(kind.__module__) else Checked(parts)

    def spec_parts(self, spec: Any) -> Any:
        """A registered environment of an installed distribution counts as its whole spec and its versions."""
        creator = spec.entry_point
        if file := inert.named_file(spec.kwargs):
            self.suspect(f"its options name the file {file}")
        if isinstance(creator, str):  # making the environment has imported it
            module, _, name = creator.partition(":")
            creator = getattr(sys.modules.get(module), name, None)
        if creator is None or not (is_library(creator) or is_ours(module_of(creator))):
            return Checked((creator, vars(spec) | {"entry_point": None}))
        package = module_of(creator).partition(".")[0]
        if not version(package):
            self.suspect(f"{package} has no version")
        return Trusted((creator, with_requirements(package))), Checked(vars(spec) | {"entry_point": None})

    def function_parts(self, function: FunctionType, trusted: bool) -> Any:
        code, scope = function.__code__, function.__globals__
        closure = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
        given = function.__defaults__, function.__kwdefaults__, closure
        if is_library(function):
            return self.installed(function, trusted), code.co_code, Trusted(given)
        names, home = global_names(code), scope.get("__name__", "__main__")
        named = {name: scope[name] for name in sorted(names & scope.keys())}
        self.attributes[is_ours(home)] |= attribute_names(code)
        if is_ours(home):
            return Trusted((code, named)), given

        self.homes.add(home)
        # A string may be the name of an attribute, for getattr.
        self.attributes[False] |= {text for part in codes(code) for text in part.co_consts if isinstance(text, str)}
        self.check("builtins", *(names - scope.keys()) & vars(builtins).keys())
        if imported := names_in(code, "IMPORT_NAME"):
            self.suspect(f"{function.__name__} imports {min(imported) or 'a module'} as it runs")
        return Checked((code, named, given, vars(function)))
