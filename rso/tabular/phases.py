"""The loop of one phase of a trial, compiled or interpreted, and built when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rso.agents import Agent
from rso.envs.bridge import bridged
from rso.envs.simulator import Simulator
from rso.exploration import Choice
from rso.jit import compiling
from rso.jit.copies import fresh
from rso.operators import Target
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
        update = self.agent.build(fresh(self.target, self.compiled), simulator.actions)
        return loop.build(simulator, self.explore, update, self.switches)

    def kernel(self) -> Callable[..., Any]:
        return compiling.kernel(self.loop(), nogil=self.simulator.compiled)
