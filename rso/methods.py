"""A method is an agent (an update rule) with an operator, and perhaps with settings of its own."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import stats

from rso import agents, memory
from rso.agents import Agent
from rso.betas import as_betas
from rso.jit.calls import keyword_numbers
from rso.operators import (
    RSO,
    AdvantageLearning,
    Operator,
    PersistentAdvantageLearning,
    Target,
    bellman,
    consistent,
    operator,
    persistent,
)
from rso.parameters import choice, number, parse, several, spelling, unknown
from rso.store.digest import Digest
from rso.store.trial import Description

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
AGENTS = agents.AGENTS | {"double": memory.double, "speedy": memory.speedy}
#: The names that only the deep learners have.
DEEP_AGENTS = ("baseline", "random")
#: What makes methods comparable, so that none may have its own.
COMMON_SETTINGS = (
    *("episodes", "steps", "checkpoints", "test_episodes", "max_steps", "last_reward", "terminal_reward", "score"),
    *("window", "simulator", "options", "version", "evaluations", "curve_episodes", "best_episodes", "keep"),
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


def shown(value: Any) -> str:
    """A setting's value, for a name or an axis."""
    if hasattr(value, "support"):
        return as_betas(value).label
    if getattr(value, "__name__", None) == "<lambda>":  # several may be tried side by side
        return f"lambda {Digest(value).hex[:4]}"
    return f"{value:.12g}" if isinstance(value, float) else str(getattr(value, "__name__", value))


@dataclass(frozen=True)
class Method:
    name: str
    agent: str  #: its name, or "own"
    operator: Operator
    #: The settings and parameters that this method was given for itself.
    own: Mapping[str, Any] = field(default_factory=dict, hash=False)
    own_agent: Agent | None = field(default=None, hash=False)

    def named(self, name: str) -> "Method":
        return replace(self, name=name)

    @property
    def rule(self) -> Agent:
        """The agent, for the tabular learner."""
        if not (self.own_agent or self.agent in AGENTS):
            raise unknown("method", self.agent, [*named_operators(), *AGENTS])
        return self.own_agent or AGENTS[self.agent]

    def values(self, function: Any) -> dict[str, float]:
        """The value of each parameter of the operator's or the agent's function. One that can stay whole does."""
        found = keyword_numbers(function)
        for name in found.keys() & self.own.keys():
            value = number(name, self.own[name])
            found[name] = int(value) if isinstance(found[name], int) and value.is_integer() else value
        return found

    @cached_property
    def numbers(self) -> dict[str, float]:
        return self.values(self.operator.target) | self.values(self.own_agent and self.own_agent.function)

    @property
    def parameter_values(self) -> np.ndarray:
        """What `target` and `ready_rule` expect in `t.parameters`."""
        functions = self.operator.target, self.rule.function
        return np.array([value for function in functions for value in self.values(function).values()], float)

    @cached_property
    def target(self) -> Target:
        return self.operator.reading(self.values(self.operator.target))

    @cached_property
    def ready_rule(self) -> Agent:
        return memory.ready(self.rule, self.values(self.rule.function))

    @property
    def parameters(self) -> list[str]:
        """The names that it takes beside the settings. `beta` is one if the operator was given a β."""
        has_beta = self.operator.betas.mean > 0 or "beta" in self.own
        return [*self.numbers, "beta"] if has_beta else list(self.numbers)

    @property
    def settings(self) -> dict[str, Any]:
        parameters = self.parameters
        return {name: value for name, value in self.own.items() if name not in parameters}

    def describe(self, about: Description) -> Description:
        """The description of a trial of this method, from that of its problem under the settings in force."""
        known = {**about.settings, "beta": self.operator.betas.label, **self.numbers}
        own = {name: known[name] for name in self.own}
        return replace(about, method=self.name, agent=self.agent, beta=self.operator.betas.label, own=own)

    def without(self, names: Collection[str]) -> "Method":
        return replace(self, own={name: value for name, value in self.own.items() if name not in names})

    def given(self, values: Mapping[str, Any]) -> "Method":
        """The method with these settings and parameters as its own."""
        if common := [name for name in values if name in COMMON_SETTINGS and name not in self.parameters]:
            raise ValueError(f"{common[0]} must be the same for all methods: pass it to rso.run or rso.tune itself")
        values, found = {name: parse(value) for name, value in values.items()}, self.operator
        if "beta" in values and "beta" not in self.numbers:
            if "beta" not in self.parameters:
                raise ValueError(f"{self.name} has no β. Use rso.RSO(beta), or @rso.operator(beta=...) for your own")
            found = replace(found, betas=as_betas(values["beta"]))
        return replace(self, operator=found, own={**self.own, **values})


def as_operator(item: Any) -> Operator:
    if isinstance(item, Operator):
        return item
    if callable(item):
        return operator(item)
    if spelling(item) not in named_operators():
        raise unknown("method", item, [*named_operators(), *AGENTS])
    return named_operators()[spelling(item)]


def check_pair(first: Method, found: Operator) -> None:
    pair = f"{first.name}+{found.name}"
    if found.target is bellman.target:
        return
    if first.agent == "expected":
        raise ValueError(
            f"{pair} is unsound: Expected averages the entries that the operator pushes down, so it "
            f"would plan for more exploration than there is (α/(1 − β) for a constant β). Use surrogate+{found.name}"
        )
    if first.agent == "policy_evaluation" and found.target in (consistent.target, persistent):
        raise ValueError(f"{pair} is unsound: repeating an action evaluates another policy")
    if first.agent == "speedy" and found.betas.mean > 0:
        raise ValueError(
            f"{pair} is unsound: Speedy's extra term is the change in Bellman's target, which says nothing of "
            f"the gaps that this operator widens. Use double+{found.name}"
        )
    if first.own_agent and not memory.takes_operator(first.own_agent.function):
        raise ValueError(f"{first.name} can't take an operator, since its function has no argument `target`")


def combine(agent: Any, operator: Any) -> Method:
    """An agent with an operator, as the name "surrogate+uniform_0_2" gives. Unsound pairs are refused."""
    if isinstance(agent, Method) or isinstance(operator, Method):
        raise TypeError("combine first, and give settings afterwards: rso.method(rso.combine(agent, operator), ...)")
    first = as_method(agent if isinstance(agent, Agent) else choice("agent", agent, AGENTS))
    found = as_operator(operator)
    check_pair(first, found)
    return replace(first, name=f"{first.name}+{found.name}", operator=found)


def as_method(item: Any) -> Method:
    if isinstance(item, Method):
        return item
    if isinstance(item, Agent):
        return Method(item.function.__name__, "own", bellman, own_agent=item)
    if isinstance(item, str) and spelling(item) in (*AGENTS, *DEEP_AGENTS):
        return Method(spelling(item), spelling(item), bellman)
    if isinstance(item, str) and "+" in item:
        return combine(*item.split("+", 1))
    found = as_operator(item)
    return Method(found.name, "q_learning", found)


def method(base: Any, /, name: str | None = None, **own: Any) -> Method:
    """A method with settings of its own, or with other values of its parameters.

    `base` is anything that `rso.run` takes as a method. What it is given here holds over what the run is given.
    """
    found = as_method(base)
    listed = ", ".join(f"{key}={shown(parse(value))}" for key, value in own.items())
    return found.given(own).named(str(name) if name else f"{found.name} ({listed})" if own else found.name)


def resolve(methods: Any) -> list[Method]:
    """The methods for `rso.run`'s argument: one, several, or None for the paper's 11."""
    items = PAPER_METHODS if parse(methods) is None else several(methods)
    resolved = [as_method(item) for item in items]
    if not resolved:
        raise ValueError("methods is empty: name at least one, such as 'bellman'")
    ((name, count),) = Counter(each.name for each in resolved).most_common(1)
    if count > 1:
        raise ValueError(f"more than one method is called {name!r}: drop one, or rename it with .named(...)")
    return resolved


def share_out(
    methods: list[Method], changes: Mapping[str, Any], settings: Collection[str]
) -> tuple[list[Method], dict[str, Any]]:
    """Part a run's keywords: each parameter goes to the methods that have it, and the settings are left."""
    parameters = [each.parameters for each in methods]
    known = dict.fromkeys([*settings, *(name for names in parameters for name in names)])
    if strange := [name for name in changes if name not in known]:
        raise unknown("parameter", strange[0], known)
    shared = []
    for each, names in zip(methods, parameters, strict=True):
        for name in each.own:
            if name in names and name in settings:
                raise ValueError(f"{name} is both a setting and a parameter of {each.name}: rename the parameter")
            if name not in names and name not in settings:
                raise unknown("parameter", name, [*names, *settings])
        taken = [name for name in names if name in changes and name not in settings and name not in each.own]
        shared.append(each.given({name: changes[name] for name in taken}) if taken else each)
    return shared, {name: value for name, value in changes.items() if name in settings}


def check_alpha(methods: list[Method], common_alpha: Any, conscious: Collection[str]) -> None:
    unused = common_alpha is not None and not any(each.agent in conscious for each in methods)
    if unused or any(each.settings.get("alpha") is not None and each.agent not in conscious for each in methods):
        raise ValueError(
            "alpha is the exploration that 'expected' and 'surrogate' plan for, and none of these methods does. "
            "For the step size, which tutorials call α, pass learning_rate; for exploration, epsilon"
        )
