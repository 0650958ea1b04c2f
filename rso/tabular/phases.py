"""The loop of one phase of a trial, compiled or interpreted, and built when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rso.agents import Agent
from rso.envs.bridge import bridged
from rso.envs.simulator import Simulator
from rso.exploration import Choice
from rso.jit import compiling
from rso.operators import Target
from rso.store import keys
from rso.store.digest import Digest, Trusted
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
        update = self.agent.update(self.target, simulator.actions, self.compiled)
        return loop.build(simulator, self.explore, update, self.switches)

    def kernel(self) -> Callable[..., Any]:
        return compiling.kernel(self.loop(), nogil=self.simulator.compiled, key=self.lasting_key())

    def lasting_key(self) -> Any:
        """The code is digested as it is now, since a user's global may have changed since `code_key` was made."""
        simulator = self.simulator
        physics = simulator.reset, simulator.step, simulator.observe, simulator.ending
        update = (self.agent, self.target) if self.switches.learns else None
        key = keys.for_compiled(Digest(Trusted((physics, self.explore, update))))
        return key and (key, self.code_key, self.switches)
