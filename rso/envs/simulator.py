"""What the tabular learner needs to know about an environment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rso.jit.tricks import inline


class Dimension(NamedTuple):
    """One number of an observation: its declared bounds and, if it is discrete, how many values it takes."""

    low: float
    high: float
    size: int | None = None
    #: Whether it is a box of whole numbers, which unlike a discrete one may be cut into fewer bins.
    whole: bool = False


@inline
def unchanged(state: Any) -> Any:
    return state


@inline
def terminal(observation: Any, reward: float) -> int:
    return 1


@dataclass(frozen=True)
class Simulator:
    """An environment as plain functions, so that one loop runs it compiled or interpreted.

    Users write the simpler `rso.Simulator`, which `envs/own` turns into one of these.
    """

    actions: int
    dimensions: tuple[Dimension, ...]
    #: `reset(model, rng)` gives a state.
    reset: Callable[..., Any]
    #: `step(model, state, action, rng)` gives `(state, reward, terminated, truncated)`.
    step: Callable[..., Any]
    #: `observe(state)` gives a tuple of numbers. None means that a state is already a row number of the table.
    observe: Callable[..., Any] | None = unchanged
    #: Makes one trial's `model`: whatever the functions need beside the state. It takes the `options` setting.
    create: Callable[..., Any] = lambda: 0
    close: Callable[[Any], None] = lambda model: None
    #: `ending(state, reward)` says how a terminated episode ended, as an index into `endings`.
    ending: Callable[..., int] = terminal
    endings: tuple[str, ...] = ("time limit", "terminal state")
    #: False if `reset` and `step` are Python's.
    compiled: bool = True
    #: The environment's own limit on an episode's steps, if it applies one.
    limit: int | None = None
    #: Where it has no such limit, it may still end its episodes by itself after so many steps.
    least_limit: int = 0
    #: Whether a new instance is as good as a used one, since nothing carries over from one episode to the next.
    forgetful: bool = True
    #: What tells this problem from another of the same name.
    source: Any = None

    def explain_compiling(self, options: Mapping[str, Any]) -> None:
        """A loop didn't compile: raise a short error if a user's `reset` or `step` is why."""

    def explain_running(self, error: Exception) -> None:
        """A compiled loop raised this: raise a clearer error if a user's `reset` or `step` may be why."""
