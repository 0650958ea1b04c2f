"""Layers that start as TensorFlow's do, which the paper's code uses."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

#: For Equinox's weights, whose axes are the outputs, the inputs and then any of a convolution's window.
GLOROT = jax.nn.initializers.glorot_uniform(in_axis=1, out_axis=0)


def initialised(layer: Any, key: jax.Array, draw: Any = GLOROT, bias: float = 0.0) -> Any:
    values = draw(key, layer.weight.shape), jnp.full(layer.bias.shape, bias, "float32")
    return eqx.tree_at(lambda layer: (layer.weight, layer.bias), layer, values)


def dense(inputs: int, outputs: int, key: jax.Array, draw: Any = GLOROT, bias: float = 0.0) -> eqx.nn.Linear:
    return initialised(eqx.nn.Linear(inputs, outputs, key=key), key, draw, bias)


def convolution(channels: int, filters: int, size: int, stride: int, key: jax.Array) -> eqx.nn.Conv2d:
    return initialised(eqx.nn.Conv2d(channels, filters, size, stride, key=key), key)
