"""The speed tricks of the compiled learner, each behind a plain name. All of them also run interpreted."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload, register_jitable

# Without reference counts, a slice of the table costs nothing; with them, each is an atomic operation.
# The price is that these functions cannot allocate. IEEE division lets a bad value surface as divergence.
OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "forceinline": True}
inline: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(**OPTIONS)

_ANGLES = 512
_SPACING = 2 * math.pi / _ANGLES
_SINES = np.array([math.sin(i * _SPACING) for i in range(_ANGLES)])


@inline
def sincos(angle: float) -> tuple[float, float]:
    """Sine and cosine to about 1e-15: the nearest of 512 stored angles, turned by a short Taylor series.

    The C library's functions make an Acrobot step about twice as slow.
    """
    nearest = np.rint(angle * (1 / _SPACING))
    rest = angle - nearest * _SPACING
    square = rest * rest
    sin_rest = rest + rest * square * (square * (1 / 120) - 1 / 6)
    cos_rest = 1 + square * (square * (1 / 24) - 1 / 2)
    index = int(nearest)
    sine, cosine = _SINES[index & (_ANGLES - 1)], _SINES[(index + _ANGLES // 4) & (_ANGLES - 1)]
    return sine * cos_rest + cosine * sin_rest, cosine * cos_rest - sine * sin_rest


def as_tuple(row: np.ndarray, length: int) -> tuple[float, ...]:
    """A row as a tuple: compiled, it stays in registers and loops over it unroll (a third faster on CartPole)."""
    return tuple(row.tolist())


@intrinsic(prefer_literal=True)
def _load_tuple(typing: Any, row: Any, length: Any) -> Any:
    # numba's own `to_fixed_tuple` copies through the stack in a loop, which costs more than the tuple gains.
    result = types.UniTuple(row.dtype, length.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(row)(context, builder, arguments[0]).data
        places = (builder.gep(data, [context.get_constant(types.intp, i)]) for i in range(result.count))
        return context.make_tuple(builder, result, [builder.load(place) for place in places])

    return result(row, length), generate


@overload(as_tuple, jit_options=OPTIONS, prefer_literal=True, strict=False)
def _compiled_as_tuple(row: Any, length: Any) -> Any:
    if row.layout == "C":
        return lambda row, length: _load_tuple(row, length)  # type: ignore[call-arg]
