"""A Gymnasium environment inside the compiled learner: the loop calls back into Python for each step.

numba's own `objmode` would look up the types of the arguments at every call, which takes longer than most steps.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from llvmlite import binding
from numba import typeof, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from rso.envs.from_gymnasium import Session
from rso.envs.simulator import Simulator
from rso.jit.tricks import inline


class Borrowed(types.Opaque):
    """A Python object that compiled code only hands back. The caller keeps it alive."""


register_model(Borrowed)(models.OpaqueModel)
unbox(Borrowed)(lambda kind, pointer, context: NativeValue(pointer))
typeof_impl.register(Session)(lambda session, context: Borrowed("session"))


def callback(method: Callable[..., Any], example: Any) -> Any:
    """`method(session, *numbers, rng)`, for compiled code that holds the GIL. Its result has the types of `example`."""
    result, symbol = typeof(example), f"{method.__module__}.{method.__qualname__}"
    binding.add_symbol(symbol, id(method))  # The loop is kept on disk, so it can hold a name but not an address.

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python, (session, numbers, rng) = context.get_python_api(builder), arguments
        boxed = [python.long_from_longlong(number) for number in cgutils.unpack_tuple(builder, numbers)]
        generator = context.make_helper(builder, signature.args[2], rng).parent
        function = python.get_c_object(symbol)
        returned = python.call_function_objargs(function, [session, *boxed, generator])
        for number in boxed:
            python.decref(number)
        with builder.if_then(cgutils.is_null(builder, returned), likely=False):
            context.call_conv.return_exc(builder)
        native = python.to_native_value(result, returned)
        python.decref(returned)
        with builder.if_then(native.is_error, likely=False):
            context.call_conv.return_exc(builder)
        return native.value

    return intrinsic(lambda typing, session, numbers, rng: (result(session, numbers, rng), generate))


def bridged(simulator: Simulator) -> Simulator:
    state = 0 if simulator.observe is None else (0.0,) * len(simulator.dimensions)
    reset, step = callback(simulator.reset, state), callback(simulator.step, (state, 0.0, False, False))
    return replace(
        simulator,
        reset=inline(lambda session, rng: reset(session, (), rng)),
        step=inline(lambda session, state, action, rng: step(session, (action, action), rng)),  # it needs no state
    )
