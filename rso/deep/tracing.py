"""An operator that was written for numbers, made to work on the arrays that JAX traces.

`min`, `max`, `math` and NumPy need actual values. So a copy of the operator calls JAX's twins of them.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rso.jit.code import is_ours
from rso.jit.copies import copied
from rso.operators import Target


def extreme(reduce: Callable[..., Any], *values: Any) -> Any:
    """`min` or `max`, of several numbers or of one sequence."""
    return reduce(jnp.asarray(values[0] if len(values) == 1 else values))


def with_twin(function: Callable[..., Any], twin: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        traced = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves((arguments, keywords)))
        return (twin if traced else function)(*arguments, **keywords)

    return call


class Twins:
    """Stands in for `math` or NumPy."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def __getattr__(self, name: str) -> Any:
        return swap(getattr(self.module, name))


def swap(value: Any) -> Any:
    if value is math or value is np:
        return Twins(value)
    if value is min or value is max:
        return with_twin(value, partial(extreme, jnp.min if value is min else jnp.max))
    name = getattr(value, "__name__", "")
    in_library = any(vars(module).get(name) is value for module in (math, np))
    if in_library and callable(value) and not isinstance(value, type) and hasattr(jnp, name):
        return with_twin(value, getattr(jnp, name))
    return value


def traceable(target: Target, parameters: Mapping[str, float]) -> Target:
    if is_ours(getattr(target, "__module__", None)):
        return target
    return partial(copied(target, swap=swap), **parameters)
