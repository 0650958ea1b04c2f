"""Agents with memory: update rules that keep tables of their own beside Q. docs/extending.md shows how to write one."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rso.agents import VISITS, Agent, Q, Step, Update, decayed
from rso.exploration import first_greedy, largest
from rso.jit.calls import keyword_numbers, lookups, with_keywords
from rso.jit.tricks import as_tuple, inline, read_only
from rso.operators import Target, transition
from rso.parameters import number, parse

#: The names that a stored table and an agent's function use for other things.
RESERVED = ("q", "target", "state", "visits", "expected_q")


class Experience(NamedTuple):
    """One step, as an agent's function sees it."""

    state: int
    action: int
    reward: float
    discount: float  #: γ, or 0 if the episode terminated
    next_state: int
    episode: int
    last: bool  #: whether the episode ends here, by termination or at the time limit
    rate: float  #: the step size, after any decay
    coin: float  #: a draw from U[0, 1)
    visits: float  #: the number of updates of this state and action before this one
    update: int
    beta: float
    parameters: np.ndarray


@inline
def experience(table: np.ndarray, step: Step) -> Experience:
    """Where an entry's first update stores the raw reward, it becomes a full step that doesn't look ahead."""
    visits = table[step.state, VISITS, step.played]
    raw = step.first_is_reward and visits == 0
    return Experience(
        state=step.state,
        action=step.played,
        reward=step.reward,
        discount=0.0 if raw else step.discount,
        next_state=step.next_state,
        episode=step.episode,
        last=step.last,
        rate=1.0 if raw else decayed(step, visits),
        coin=step.coin,
        visits=visits,
        update=step.update,
        beta=0.0 if raw else step.beta,
        parameters=step.parameters,
    )


def build(operator: Target, actions: int, rule: Callable[..., None]) -> Update:
    @inline
    def target(step: Experience, values: np.ndarray, next_value: float) -> float:
        """The operator's target for the step, from one of the tables and an estimate of V(x′)."""
        t = transition(
            row=read_only(values[step.state]),
            next_row=read_only(values[step.next_state]),
            action=step.action,
            reward=step.reward,
            discount=step.discount,
            value=largest(values[step.state]),
            next_value=next_value,
            beta=step.beta,
            same_state=step.state == step.next_state,
            update=step.update,
            visits=step.visits,
            parameters=step.parameters,
        )
        return operator(t)

    @inline
    def update(table: np.ndarray, step: Step) -> tuple[bool, bool]:
        rule(experience(table, step), table, target)
        table[step.state, VISITS, step.played] += 1
        return abs(sum(as_tuple(table[step.state, Q], actions))) < np.inf, True

    return update


def ready(agent: Agent, parameters: Mapping[str, float]) -> Agent:
    """The agent with its function as the `rule` of `build`. Its parameters come last, after the operator's."""
    if not agent.function:
        return agent
    keywords = {name: f"table[:, {plane}]" for name, plane in agent.planes.items() if plane != VISITS}
    if takes_operator(agent.function):
        keywords["target"] = "target"
    keywords |= lookups("step.parameters", parameters, first=-len(parameters))
    return replace(agent, function=with_keywords(agent.function, ["step", "table", "target"], keywords))


def takes_operator(function: Any) -> bool:
    return "target" in inspect.signature(function).parameters


def check_arguments(function: Any, tables: list[str]) -> None:
    arguments = list(inspect.signature(function).parameters.values())[1:]
    names, expected = [argument.name for argument in arguments], ["q", *tables]
    if taken := [name for name in tables if name in RESERVED]:
        raise ValueError(f"{function.__name__} can't have a table of its own called {taken[0]!r}: choose another name")
    if missing := [name for name in expected if name not in names]:
        raise TypeError(
            f"{function.__name__} has no argument {missing[0]!r}: "
            f"write def {function.__name__}({', '.join(['step', *expected])})"
        )
    for argument in arguments:
        if argument.name not in (*expected, "target") and argument.default is argument.empty:
            raise TypeError(
                f"{function.__name__} takes {argument.name!r}, which is neither a table nor a parameter: "
                f"declare it as in @rso.agent({argument.name}=0), or give it a default value"
            )


def agent(function: Any = None, /, **tables: Any) -> Any:
    """Make an agent of a function `(step, q, ...)` that updates `q`, the table by which actions are chosen.

    Each keyword declares a further table, by state and action, with the number at which it starts, or "q" if it starts
    as q does. A function with an argument `target` can be combined with an operator.
    """
    if function is None:
        return partial(agent, **tables)
    if not inspect.isfunction(function):
        raise TypeError(f"rso.agent takes a function, and its tables as in @rso.agent(trace=0), not {function!r}")
    check_arguments(function, list(tables))
    starts = {
        name: None if parse(start) == "q" else number(f"the start of the table {name}, unless it is 'q',", start)
        for name, start in tables.items()
    }
    if both := starts.keys() & keyword_numbers(function):
        raise TypeError(f"{min(both)} is a table of {function.__name__}, so it can't have a default value")
    return Agent(build, function=function, tables=starts)


@agent(first="q", second="q")
def double(step: Experience, q: np.ndarray, first: np.ndarray, second: np.ndarray, target: Any) -> None:
    """van Hasselt (2010): a coin picks the table that learns. It names the next action; the other values it."""
    x, a, y = step.state, step.action, step.next_state
    own, other = (first, second) if step.coin < 0.5 else (second, first)
    own[x, a] += step.rate * (target(step, own, other[y, first_greedy(own[y])]) - own[x, a])
    q[x, a] = (first[x, a] + second[x, a]) / 2


@agent(change=0, earlier=0, seen=-1)
def speedy(step: Experience, q: np.ndarray, change: Any, earlier: Any, seen: Any, target: Any) -> None:
    """Azar et al. (2011), Algorithm 1: Q-learning, plus 1 − 2 × rate times what the last iteration did to the target.

    Their iteration updates every entry once. Ours is an episode, and `change` is an entry's in the last episode that
    has `seen` it. A change from the episode under way would bias the result, since it depends on the path to here.
    """
    x, a, y = step.state, step.action, step.next_state
    best = first_greedy(q[y])
    move = step.rate * (target(step, q, q[y, best]) - q[x, a])
    if seen[x, a] < step.episode:
        finished = earlier[y, best] if seen[y, best] == step.episode else change[y, best]
        move += (1 - 2 * step.rate) * step.discount * finished
        seen[x, a], earlier[x, a], change[x, a] = step.episode, change[x, a], 0.0
    q[x, a] += move
    change[x, a] += move
