"""The installed code that a user's function may reach, and still give the same result tomorrow.

Python has endless ways to read the world, so this lists the packages that don't, less their few parts that do.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

_STANDARD = """abc bisect cmath collections copy copyreg dataclasses enum fractions functools heapq itertools math
numbers operator random reprlib statistics types typing"""
_READERS = {"load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap", "DataSource"}

#: Each package, and the names in it that read the world.
PURE: dict[str, set[str]] = {name: set() for name in _STANDARD.split()} | {
    "builtins": {"open", "eval", "exec", "compile", "globals", "locals", "vars", "__import__", "input", "id", "hash"},
    "numpy": _READERS | {"ctypeslib", "datetime64"},
    "scipy": {"io", "datasets", "load_npz"},
    "jax": _READERS,
    "jaxlib": set(),
    "numba": set(),
    "gymnasium": {"mujoco", "registry", "make_vec", "vector"},
}


def package(module: str) -> str:
    """The standard library's compiled parts, such as `_operator`, count with the module that shows them."""
    return module.partition(".")[0].lstrip("_")


def impure(module: str, names: Iterable[str] = ()) -> str | None:
    """What may read the world, of an installed module and these names in it."""
    if package(module) not in PURE:
        return module
    found = PURE[package(module)] & {*module.split("."), *names}
    return f"{package(module)}'s {min(found)}" if found else None


def named_file(value: Any) -> str | None:
    """A path among an environment's options. A bare name that isn't here, as "walker2d.xml", is its package's own."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return next(filter(None, map(named_file, value)), None)
    if isinstance(value, str) and (os.sep in value or os.path.isfile(value)):
        return value
    return None
