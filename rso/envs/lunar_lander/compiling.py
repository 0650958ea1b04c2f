"""How the physics is compiled: small functions into their callers, and large ones once in a process."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import binding
from numba import cfunc, njit, types
from numba.core.typing.templates import infer_global
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}  # Nothing allocates or divides by zero.


def inlined(function: Function) -> Function:
    """Let compiled code call `function`. Unlike `register_jitable`, this compiles it once for all its callers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **OPTIONS}
    vars(function)["compiled"] = compiled = njit(**options)(function)  # Numba itself keeps only a weak reference.
    infer_global(function, types.Dispatcher(compiled))
    return function


def compiled_once(function: Function) -> Function:
    """Make compiled callers reach `function`, which returns a float or nothing, by its address.

    Numba would otherwise optimise a copy of it into each caller. This way a loop around `step` compiles in 0.3 s.
    """
    result = {None: types.void, float: types.float64}[function.__annotations__["return"]]

    @functools.cache
    def build(signature: Any) -> tuple[Any, Any]:
        code = cfunc(signature, **OPTIONS)(function)
        binding.add_symbol(code.native_name, code.address)
        return types.ExternalFunction(code.native_name, signature), code  # The cache keeps the code alive.

    @overload(function, jit_options=OPTIONS, strict=False)
    def call_by_address(*argument_types: Any) -> Callable[..., Any]:
        external, _ = build(result(*argument_types))
        return lambda *arguments: external(*arguments)

    return function
