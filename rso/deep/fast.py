"""Speed tricks for small networks, whose time goes to the number of operations more than to their size."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

# Every result is needed at once, so handing the work to another thread would only add two switches of thread.
jax.config.update("jax_cpu_enable_async_dispatch", False)

#: With these a DDPG update takes 77 µs instead of 96 on a Zen 5 core. XLA may drop either, so each is tried first.
CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}


@cache
def accepted(option: str) -> bool:
    try:
        jax.jit(lambda: 0, compiler_options={option: CPU_OPTIONS[option]})()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def compiled(function: Callable[..., Any], *examples: Any, donate: bool = False) -> Callable[..., Any]:
    """Compile now, so that it isn't timed as training. With `donate`, the first argument is updated in place."""
    options = {option: value for option, value in CPU_OPTIONS.items() if accepted(option)}
    return jax.jit(function, donate_argnums=0 if donate else (), compiler_options=options).lower(*examples).compile()


def flat(networks: Any) -> jax.Array:
    """All the parameters as one vector, so that an optimiser's step is one loop and a call has few arguments."""
    return ravel_pytree(networks)[0]


def shaped(vector: Any, like: Any) -> Any:
    """The inverse of `flat`. Only the shapes of `like` count."""
    return ravel_pytree(jax.tree.map(lambda leaf: np.zeros(leaf.shape, np.float32), like))[1](vector)
