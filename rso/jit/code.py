"""What a function's bytecode says: whose code it is, and which names it reads."""

import site
import sys
import sysconfig
from collections.abc import Iterator
from dis import get_instructions
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

LIBRARIES = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"), "<frozen")


def is_ours(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] == "rso"


def is_library(value: Any) -> bool:
    """Whether a module, class or function is installed code other than ours."""
    if isinstance(value, FunctionType):
        return value.__code__.co_filename.startswith(LIBRARIES) and not is_ours(value.__globals__.get("__name__"))
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or "builtins"
    if name == "__main__":  # a notebook's or a prompt's code, even if a library's script started it
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name in sys.builtin_module_names or (file.startswith(LIBRARIES) and not is_ours(name))


def replaced_methods(kind: Any) -> dict[str, FunctionType]:
    """The methods that a user has set on a library's class. Those that `dataclass` writes have no file."""
    methods = {name: item for name, item in vars(kind).items() if isinstance(item, FunctionType)}
    return {
        name: method
        for name, method in methods.items()
        if not (is_library(method) or is_ours(method.__module__) or method.__code__.co_filename == "<string>")
    }


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


@cache
def names_in(code: CodeType, *operations: str) -> frozenset[str]:
    """The names that the code and its nested functions use with the given operations."""
    instructions = (instruction for part in codes(code) for instruction in get_instructions(part))
    return frozenset(instruction.argval for instruction in instructions if instruction.opname in operations)


def global_names(code: CodeType) -> frozenset[str]:
    return names_in(code, "LOAD_GLOBAL", "LOAD_NAME")


def attribute_names(code: CodeType) -> frozenset[str]:
    return names_in(code, "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
