"""How the physics is compiled: once in a process, however many loops call it."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import cfunc, types
from numba.extending import overload, register_jitable

OPTIONS = {"_nrt": False, "error_model": "numpy"}  # Nothing allocates, and nothing divides by zero.
jitable = register_jitable(**OPTIONS)
inlined = register_jitable(forceinline=True, **OPTIONS)


def compiled_once(function: Callable[..., None]) -> Callable[..., None]:
    """Make compiled callers reach `function` by address. Numba would otherwise optimise a copy into each."""

    @functools.cache
    def build(*argument_types: Any) -> tuple[Any, Any]:
        signature = types.void(*argument_types)
        code = cfunc(signature, **OPTIONS)(function)
        binding.add_symbol(code.native_name, code.address)
        return types.ExternalFunction(code.native_name, signature), code  # The cache keeps the code alive.

    @overload(function, jit_options=OPTIONS, strict=False)
    def call_by_address(*argument_types: Any) -> Callable[..., None]:
        external, _ = build(*argument_types)
        return lambda *arguments: external(*arguments)

    return function
