"""Speed tricks for small networks, whose time goes to the number of operations more than to their size."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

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
    return jax.jit(function, donate_argnums=(0,) * donate, compiler_options=options).lower(*examples).compile()


def flat(networks: Any) -> jax.Array:
    """All the parameters as one vector, so that an optimiser's step is one loop and a call has few arguments."""
    return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(networks)])


def sizes(networks: Any) -> list[int]:
    return [leaf.size for leaf in jax.tree.leaves(networks)]


def shaped(vector: jax.Array, like: Any) -> Any:
    """The inverse of `flat`. Only the shapes of `like` count."""
    leaves, structure = jax.tree.flatten(like)
    parts = jnp.split(vector, np.cumsum(sizes(like))[:-1])
    return jax.tree.unflatten(structure, [part.reshape(leaf.shape) for part, leaf in zip(parts, leaves, strict=True)])
