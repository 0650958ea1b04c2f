"""The speed tricks of the compiled learner, each behind a plain name. All of them also run interpreted."""

import functools
import hashlib
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import binding
from numba import njit, types
from numba.core.ccallback import CFunc
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import infer_global
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from rso.jit import kept, source

# Without reference counts, a slice of the table costs nothing; with them, each is an atomic operation.
# The price is that these functions cannot allocate. IEEE division lets a bad value surface as divergence.
OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}
INLINED: Any = OPTIONS | {"forceinline": True}

Function = TypeVar("Function", bound=Callable[..., Any])


def inline(function: Function) -> Function:
    """Let compiled code call `function`. Unlike `register_jitable`, this compiles it once for all its callers."""
    source.note_globals(function)
    compiled = njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **INLINED)  # type: ignore[call-overload]
    vars(function)["compiled"] = compiled  # numba itself keeps only a weak reference
    infer_global(function, types.Dispatcher(compiled))
    return function


@functools.cache
def _external(function: Callable[..., Any], signature: Any) -> tuple[Any, Any]:
    """Compile or load `function`, and give its address a name that is the same in every process."""
    symbol = f"{function.__module__}.{function.__name__}.{hashlib.sha256(str(signature).encode()).hexdigest()[:16]}"
    code: Any = CFunc(function, (signature.args, signature.return_type), locals={}, options=OPTIONS)
    code._cache = kept.Kept(symbol)
    code.compile()
    binding.add_symbol(symbol, code.address)
    kept.LINKS[symbol] = functools.partial(_external, function, signature)
    return types.ExternalFunction(symbol, signature), code  # The cache keeps the code alive.


def compiled_once(function: Function) -> Function:
    """Make compiled callers reach `function`, which returns a float or nothing, by its address.

    Numba would otherwise optimise a copy of it into each caller. So the lander compiles once, not per method.
    """
    result = {None: types.void, float: types.float64}[function.__annotations__["return"]]
    source.note_globals(function)

    @overload(function, jit_options=OPTIONS, strict=False)
    def call_by_address(*argument_types: Any) -> Callable[..., Any]:
        external, _ = _external(function, result(*argument_types))
        return lambda *arguments: external(*arguments)

    return function


_ANGLES = 1024
_SPACING = 2 * math.pi / _ANGLES
_SINES = np.array([math.sin(i * _SPACING) for i in range(_ANGLES)])


@inline
def sincos(angle: float) -> tuple[float, float]:
    """Sine and cosine to about 1e-14: the nearest of 1,024 stored angles, turned by a short Taylor series.

    The C library's functions make an Acrobot step about twice as slow.
    """
    place = angle * (1 / _SPACING)
    nearest = np.rint(place)
    rest = place - nearest
    square = rest * rest
    sin_rest = rest * _SPACING - rest * (_SPACING**3 / 6) * square
    cos_rest = 1 - square * (_SPACING**2 / 2) + square * square * (_SPACING**4 / 24)
    index = int(nearest)
    sine, cosine = _SINES[index & (_ANGLES - 1)], _SINES[(index + _ANGLES // 4) & (_ANGLES - 1)]
    return sine * cos_rest + cosine * sin_rest, cosine * cos_rest - sine * sin_rest


_DECAYS = np.exp(-np.arange(641) / 16)


@inline
def decay(distance: float) -> float:
    """exp(−distance) to about 14 digits, but at least 4e-18: a stored value, corrected by a short Taylor series.

    The C library's function makes a step of softmax on MountainCar about an eighth slower.
    """
    place = 16 * distance if distance < 40 else 640.0
    nearest = np.rint(place)
    rest = (nearest - place) / 16
    square = rest * rest
    tail = (1 / 24 + rest * (1 / 120)) + square * (1 / 720)
    return _DECAYS[int(nearest)] * ((1 + rest) + square * (1 / 2 + rest * (1 / 6)) + square * square * tail)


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


@overload(as_tuple, jit_options=INLINED, prefer_literal=True, strict=False)
def _compiled_as_tuple(row: Any, length: Any) -> Any:
    if row.layout == "C":
        return lambda row, length: _load_tuple(row, length)  # type: ignore[call-arg]


def read_only(row: np.ndarray) -> np.ndarray:
    """A view that an operator can't write through. Compiled, only its type changes."""
    view = row.view()
    view.setflags(write=False)
    return view


@type_callable(read_only)
def _type_read_only(typing: Any) -> Any:
    return lambda row: row.copy(readonly=True)


@lower_builtin(read_only, types.Array)
def _compiled_read_only(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return impl_ret_borrowed(context, builder, signature.return_type, arguments[0])


#: The exploration stream: NumPy's SFC64 generator or, for compiled code, its four words of state.
Dice = Any


def dice(seed: np.random.SeedSequence, compiled: bool) -> Dice:
    bits = np.random.SFC64(seed)
    return bits.state["state"]["state"] if compiled else np.random.Generator(bits)


def roll(rng: Dice) -> float:
    """The next draw from U[0, 1). Compiled, it is the same number without a call: a fifth faster on small MDPs."""
    return rng.random()


@overload(roll, jit_options=INLINED, strict=False)
def _compiled_roll(rng: Any) -> Any:
    def small_fast_chaotic(rng: Any) -> float:
        first, second, third, count = rng[0], rng[1], rng[2], rng[3]
        word = first + second + count
        rng[0], rng[1] = second ^ (second >> np.uint64(11)), third * np.uint64(9)
        rng[2], rng[3] = (third << np.uint64(24) | third >> np.uint64(40)) + word, count + np.uint64(1)
        return np.int64(word >> np.uint64(11)) * 2.0**-53

    return small_fast_chaotic
