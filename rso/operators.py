"""Operators: pure functions of one transition that return the target for Q(x, a).

Those here use arithmetic alone, so the same function runs compiled on numbers and in NumPy on arrays.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rso.betas import Betas, as_betas
from rso.jit.calls import lookups, with_keywords
from rso.jit.tricks import inline
from rso.store.digest import Digest


class Transition(NamedTuple):
    """One step from state x by action a to state x′, and what the table holds about both states."""

    reward: Any
    discount: Any  #: γ, or 0 if the episode terminated
    q: Any  #: Q(x, a)
    value: Any  #: V(x), the largest Q of x
    next_q: Any  #: Q(x′, a), for the same action
    next_value: Any  #: V(x′)
    beta: Any  #: β_k, from the operator's sequence
    action: Any
    row: Any  #: Q(x, ·), as an array that is only to be read
    next_row: Any  #: Q(x′, ·)
    same_state: Any  #: whether x′ = x, after discretisation
    update: Any  #: k, the number of updates before this one
    visits: Any  #: the number of updates of Q(x, a) before this one
    parameters: Any = ()  #: the values of the operator's keyword numbers, on their way to it


Target = Callable[[Transition], Any]


@inline
def transition(
    row: Any,
    next_row: Any,
    action: Any,
    reward: Any,
    discount: Any,
    value: Any,
    next_value: Any,
    beta: Any,
    same_state: Any,
    update: Any,
    visits: Any,
    parameters: Any,
) -> Transition:
    """How the tabular learner, exact iteration and DDQN all build a `Transition`."""
    return Transition(
        reward=reward,
        discount=discount,
        q=row[action],
        value=value,
        next_q=next_row[action],
        next_value=next_value,
        beta=beta,
        action=action,
        row=row,
        next_row=next_row,
        same_state=same_state,
        update=update,
        visits=visits,
        parameters=parameters,
    )


@dataclass(frozen=True)
class Operator:
    """A target function, the sequence of β that it reads, and the name that results carry."""

    name: str
    target: Target
    betas: Betas

    def __call__(self, t: Transition) -> Any:
        return self.target(t)

    def named(self, name: str) -> "Operator":
        return replace(self, name=name)

    def reading(self, parameters: Mapping[str, float]) -> Target:
        """The target function that finds these parameters in `t.parameters`, whatever their values are."""
        return with_keywords(self.target, ["t"], lookups("t.parameters", parameters)) if parameters else self.target

    def refuse_own_randomness(self) -> None:
        if Digest((self.target, self.betas.function)).random:
            raise ValueError(
                f"the operator {self.name!r} draws random numbers of its own, which the trial's seed doesn't cover: "
                "read t.beta instead, and give its distribution as in @rso.operator(beta=scipy.stats.uniform(0, 2))"
            )


def operator(target: Target | None = None, *, beta: Any = 0.0, name: str | None = None) -> Any:
    """Make an operator of a function, as `@operator` or `@operator(beta=...)`. `beta` is as in `RSO`.

    The function's keyword numbers are the operator's parameters, which `rso.method`, `sweep` and `tune` can set.
    """
    if target is None:
        return lambda target: operator(target, beta=beta, name=name)
    return Operator(name or target.__name__, target, as_betas(beta))


@inline
def backup(t: Transition) -> Any:
    """Bellman's target: Lu et al. (2019), equation 2."""
    return t.reward + t.discount * t.next_value


bellman = operator(backup, name="bellman")


@operator
def consistent(t: Transition) -> Any:
    """Bellemare et al. (2016); equation 3 of Lu et al.: an action that stays in its state is taken again."""
    return t.reward + t.discount * (t.same_state * t.q + (1 - t.same_state) * t.next_value)


def robust(t: Transition) -> Any:
    """Lu et al. (2019), equation 4."""
    return t.reward + t.discount * t.next_value - t.beta * (t.value - t.q)


def persistent(t: Transition) -> Any:
    """Bellemare et al. (2016): the larger of the advantage-learning target and that of repeating the action."""
    advantage, repeat = robust(t), t.reward + t.discount * t.next_q
    return (advantage >= repeat) * advantage + (advantage < repeat) * repeat


def RSO(beta: Any, name: str | None = None) -> Operator:
    """The robust stochastic operator for a sequence of β.

    `beta` is a number, a SciPy distribution, a list of numbers to cycle through, a function of an array
    of update numbers, or a dict from the update number at which each of those takes over.
    """
    betas = as_betas(beta)
    return Operator(name or f"RSO {betas.label}", robust, betas)


def AdvantageLearning(beta: float, name: str | None = None) -> Operator:
    """Baird (1999), Bellemare et al. (2016): the RSO of a constant β, which they keep below 1."""
    return RSO(beta, name or f"advantage learning {beta}")


def PersistentAdvantageLearning(beta: float, name: str | None = None) -> Operator:
    return Operator(name or f"persistent advantage learning {beta}", persistent, as_betas(beta))
