"""Methods by name. A method is an agent (an update rule) with an operator."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from scipy import stats

from rso.agents import AGENTS
from rso.operators import (
    RSO,
    AdvantageLearning,
    Operator,
    PersistentAdvantageLearning,
    bellman,
    consistent,
    operator,
    persistent,
)
from rso.parameters import choice, parse, several, spelling, unknown

#: The 11 methods of Lu et al. (2019), in the order of their table.
PAPER_METHODS = (
    "bellman",
    "consistent",
    "uniform_0_2",
    "uniform_0_1",
    "constant_1",
    "alternating",
    "uniform_05_15",
    "beta_2_3",
    "beta_2_7",
    "pareto_2",
    "pareto_3",
)
NO_USE_FOR_ALPHA = (
    "alpha is the exploration that 'expected' and 'surrogate' plan for, and none of these methods does. "
    "For the step size, which tutorials call α, pass learning_rate; for exploration, epsilon"
)


@cache
def named_operators() -> dict[str, Operator]:
    betas = {
        "uniform_0_2": stats.uniform(0, 2),
        "uniform_0_1": stats.uniform(0, 1),
        "constant_1": 1,
        "alternating": [0.5, 1.5],
        "uniform_05_15": stats.uniform(0.5, 1),
        "beta_2_3": stats.beta(2, 3, loc=3 / 5),
        "beta_2_7": stats.beta(2, 7, loc=7 / 9),
        "pareto_2": stats.pareto(2, loc=-1),
        "pareto_3": stats.pareto(3, loc=-1 / 2),
    }
    operators = [bellman, consistent, *(RSO(beta, name) for name, beta in betas.items())]
    # 0.9 is the value that Bellemare et al. (2016) use on Atari.
    operators += [AdvantageLearning(0.9, "advantage"), PersistentAdvantageLearning(0.9, "persistent_advantage")]
    return {item.name: item for item in operators}


@dataclass(frozen=True)
class Method:
    name: str
    agent: str
    operator: Operator


def as_operator(item: Any) -> Operator:
    if isinstance(item, Operator):
        return item
    if callable(item):
        return operator(item)
    if spelling(item) not in named_operators():
        raise unknown("method", item, [*named_operators(), *AGENTS])
    return named_operators()[spelling(item)]


def combine(agent: str, operator: Any) -> Method:
    """An agent with an operator, as the name "surrogate+uniform_0_2" gives. Unsound pairs are refused."""
    agent, found = choice("agent", agent, AGENTS), as_operator(operator)
    if agent == "expected" and found.target is not bellman.target:
        raise ValueError(
            f"expected+{found.name} is unsound: Expected averages the entries that the operator pushes down, so it "
            f"would plan for more exploration than there is (α/(1 − β) for a constant β). Use surrogate+{found.name}"
        )
    if agent == "policy_evaluation" and found.target in (consistent.target, persistent):
        raise ValueError(f"policy_evaluation+{found.name} is unsound: repeating an action evaluates another policy")
    return Method(f"{agent}+{found.name}", agent, found)


def as_method(item: Any) -> Method:
    if isinstance(item, Method):
        return item
    if isinstance(item, str) and spelling(item) in AGENTS:
        return Method(spelling(item), spelling(item), bellman)
    if isinstance(item, str) and "+" in item:
        return combine(*item.split("+", 1))
    found = as_operator(item)
    return Method(found.name, "q_learning", found)


def resolve(methods: Any) -> list[Method]:
    """The methods for `rso.run`'s argument: one, several, or None for the paper's 11."""
    items = PAPER_METHODS if parse(methods) is None else several(methods)
    resolved = [as_method(item) for item in items]
    names = [method.name for method in resolved]
    if not names:
        raise ValueError("methods is empty: name at least one, such as 'bellman'")
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"more than one method is called {repeated[0]!r}: drop one, or rename it with .named(...)")
    return resolved
