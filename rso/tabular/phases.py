"""The loop of one phase of a trial, compiled or interpreted, and built when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np

from rso.agents import Agent
from rso.envs.bridge import bridged
from rso.envs.simulator import Simulator
from rso.exploration import Choice
from rso.jit import compiling
from rso.jit.code import is_ours
from rso.operators import Target, Transition, transition
from rso.tabular import loop
from rso.tabular.loop import Switches


@dataclass
class Phase:
    simulator: Simulator
    explore: Callable[..., Choice]
    agent: Agent
    target: Target
    switches: Switches
    compiled: bool
    #: A digest of the code above, under which phases share their compiled loop.
    code_key: str
    built: Callable[..., Any] | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"built": None}  # a worker compiles for itself

    def play(self, *arguments: Any) -> tuple[int, int, int, int]:
        """`play` of `loop.build`."""
        if self.built is None:
            key = self.code_key, self.explore.__name__, self.switches
            self.built = compiling.typed_once(compiling.once(key, self.kernel)) if self.compiled else self.loop()
        return self.built(*arguments)

    def loop(self) -> Callable[..., Any]:
        simulator = bridged(self.simulator) if self.compiled and not self.simulator.compiled else self.simulator
        update = self.agent.build(compiling.fresh(self.target, self.compiled), simulator.actions)
        return loop.build(simulator, self.explore, update, self.switches)

    def kernel(self) -> Callable[..., Any]:
        return compiling.kernel(self.loop(), nogil=self.simulator.compiled)


def example(actions: int) -> Transition:
    row = np.linspace(1.0, 2.0, actions)
    return transition(
        row=row,
        next_row=row + 0.5,
        action=0,
        reward=1.0,
        discount=0.9,
        value=2.0,
        next_value=2.5,
        beta=0.5,
        same_state=False,
        update=1,
        visits=1.0,
    )


def check_target(name: str, target: Target, actions: int) -> None:
    """Try the operator on one transition, so that a slip shows before any training, with a short traceback."""
    result = target(example(actions))
    if not isinstance(result, int | float | np.integer | np.floating):
        raise TypeError(f"the operator {name!r} must return one number, the target, but it returned {result!r}")


def compiles(target: Target, actions: int) -> bool:
    if is_ours(getattr(target, "__module__", None)):
        return True
    compiled = compiling.fresh(target, compiled=True)
    try:
        with compiling.interruptible():
            numba.njit(lambda t: float(compiled(t)))(example(actions))
    except Exception:  # numba has no one kind of error for code that it can't take
        return False
    return True
