"""Update rules: how one step changes the tables. Each is built around an operator's target function.

A table has the shape (states, planes, actions), so that all that is known of a state shares a cache line.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rso.exploration import Row, largest
from rso.jit.copies import fresh
from rso.jit.tricks import as_tuple, inline, read_only
from rso.operators import Target, Transition, backup, transition

Q, VISITS, SECOND_Q = 0, 1, 2


class Step(NamedTuple):
    """What happened in one step, and the settings in force for it."""

    state: int
    chosen: int  #: the greedy action, a_chosen
    played: int  #: a_env
    explored: bool  #: the coin: X = 0 in Shani et al.
    reward: float
    discount: float
    next_state: int
    next_action: int  #: known to SARSA alone
    update: int
    beta: float
    rate: float
    visit_decay: float
    first_is_reward: bool
    next_alpha: float  #: α(x′)
    base: Row  #: π0(·|x)
    next_base: Row
    parameters: Any = ()
    episode: int = 0
    last: bool = False  #: whether the episode ends here
    coin: float = 0.0  #: a draw for agents with memory


#: Takes the table and a step. Returns whether the new values are finite, and whether β had an effect.
Update = Callable[[np.ndarray, Step], tuple[bool, bool]]


@inline
def average(row: Row, policy: Row) -> float:
    total = 0.0
    for action in range(len(row)):
        total += policy[action] * row[action]
    return total


@inline
def decayed(step: Step, visits: float) -> float:
    return step.rate if step.visit_decay == 0 else step.rate * (1 + visits) ** -step.visit_decay


@inline
def entry(
    table: np.ndarray,
    plane: int,
    step: Step,
    action: int,
    values: tuple[float, float],
    outcome: tuple[float, float],
    visits: float,
) -> Transition:
    """What an operator sees of one entry. `values` are V(x) and V(x′), and `outcome` is the reward and the discount."""
    return transition(
        row=read_only(table[step.state, plane]),
        next_row=read_only(table[step.next_state, plane]),
        action=action,
        reward=outcome[0],
        discount=outcome[1],
        value=values[0],
        next_value=values[1],
        beta=step.beta,
        same_state=step.state == step.next_state,
        update=step.update,
        visits=visits,
        parameters=step.parameters,
    )


@inline
def tried_entry(table: np.ndarray, plane: int, step: Step, action: int, values: tuple[float, float]) -> Transition:
    return entry(table, plane, step, action, values, (step.reward, step.discount), table[step.state, VISITS, action])


@inline
def move(table: np.ndarray, plane: int, step: Step, t: Transition, target: float) -> tuple[bool, bool]:
    """Lu et al. (2019), equation 7. A value that isn't finite is never written."""
    new = t.reward if step.first_is_reward and t.visits == 0 else t.q + decayed(step, t.visits) * (target - t.q)
    finite = abs(new) < np.inf
    if finite:
        table[step.state, plane, t.action] = new
        table[step.state, VISITS, t.action] = t.visits + 1
    return finite, t.q != t.value


def one_table(values: Callable[..., Any], learns_chosen: bool = False) -> Callable[[Target, int], Update]:
    """An agent that differs from Q-learning only in its V(x) and V(x′), or in the entry that it updates."""

    def build(target: Target, actions: int) -> Update:
        @inline
        def update(table: np.ndarray, step: Step) -> tuple[bool, bool]:
            row, next_row = as_tuple(table[step.state, Q], actions), as_tuple(table[step.next_state, Q], actions)
            action = step.chosen if learns_chosen else step.played
            t = tried_entry(table, Q, step, action, values(row, next_row, step))
            return move(table, Q, step, t, target(t))

        return update

    return build


@inline
def greedy_values(row: Row, next_row: Row, step: Step) -> tuple[float, float]:
    return largest(row), largest(next_row)


@inline
def mixture_values(row: Row, next_row: Row, step: Step) -> tuple[float, float]:
    """Shani et al. (2019), equation 10."""
    return largest(row), (1 - step.next_alpha) * largest(next_row) + step.next_alpha * average(next_row, step.next_base)


@inline
def sampled_values(row: Row, next_row: Row, step: Step) -> tuple[float, float]:
    return largest(row), next_row[step.next_action]


@inline
def base_values(row: Row, next_row: Row, step: Step) -> tuple[float, float]:
    return average(row, step.base), average(next_row, step.next_base)


def surrogate(target: Target, actions: int) -> Update:
    """Shani et al. (2019), Algorithm 2: every entry of q_α(x, ·) moves, and then q as in Algorithm 1.

    The operator acts on q_α alone. Its rate decays with the visits to the state, not to the played
    action: a rate that depends on the coin would weigh the two kinds of step wrongly.
    """
    expected = one_table(mixture_values)(backup, actions)

    @inline
    def update(table: np.ndarray, step: Step) -> tuple[bool, bool]:
        row, next_row = table[step.state, SECOND_Q], table[step.next_state, SECOND_Q]
        values = largest(as_tuple(row, actions)), largest(as_tuple(next_row, actions))
        visits = sum(as_tuple(table[step.state, VISITS], actions))
        rate, finite = decayed(step, visits), True
        for action in range(actions):
            # An action that wasn't tried is worth q(x, a), as if it paid that much and ended the episode.
            tried, worth = step.explored | (action == step.chosen), table[step.state, Q, action]
            outcome = step.reward if tried else worth, tried * step.discount
            t = entry(table, SECOND_Q, step, action, values, outcome, visits)
            new = t.q + rate * (target(t) - t.q)
            finite &= abs(new) < np.inf
            row[action] = new if finite else t.q
        return expected(table, step)[0] and finite, True

    return update


def tandem(operator_acts: bool) -> Callable[[Target, int], Update]:
    """Two tables learn from the same steps, one by the operator and one by Bellman's. The first acts, and the second
    is the result. This parts what an operator does to the values from what it does to exploration."""
    own, other = (Q, SECOND_Q) if operator_acts else (SECOND_Q, Q)

    def build(target: Target, actions: int) -> Update:
        @inline
        def seen(table: np.ndarray, plane: int, step: Step) -> Transition:
            value = largest(as_tuple(table[step.state, plane], actions))
            next_value = largest(as_tuple(table[step.next_state, plane], actions))
            return tried_entry(table, plane, step, step.played, (value, next_value))

        @inline
        def update(table: np.ndarray, step: Step) -> tuple[bool, bool]:
            t, plain = seen(table, own, step), seen(table, other, step)
            finite, beta_mattered = move(table, own, step, t, target(t))
            return move(table, other, step, plain, backup(plain))[0] and finite, beta_mattered

        return update

    return build


@dataclass(frozen=True)
class Agent:
    build: Callable[..., Update]
    #: The plane that holds the result.
    plane: int = Q
    #: Whether the next action is drawn before the update.
    on_policy: bool = False
    #: Of an agent with memory: its function, and the value at which each of its own tables starts (None for Q's).
    function: Any = None
    tables: Mapping[str, float | None] = field(default_factory=dict)

    @property
    def planes(self) -> dict[str, int]:
        """Each plane of the table, by the name under which it is stored."""
        own = {name: plane for plane, name in enumerate(self.tables, VISITS + 1)}
        return {"q": self.plane, "visits": VISITS} | ({"expected_q": Q} if self.plane != Q else {}) | own

    def starts(self, initial_q: float) -> dict[str, float]:
        """The value at which each plane starts."""
        given = {"visits": 0.0} | {name: start for name, start in self.tables.items() if start is not None}
        return {name: given.get(name, initial_q) for name in self.planes}

    def update(self, target: Target, actions: int, compiled: bool) -> Update:
        own = [fresh(self.function, compiled)] if self.function else []
        return self.build(fresh(target, compiled), actions, *own)


AGENTS = {
    "q_learning": Agent(one_table(greedy_values)),
    "expected": Agent(one_table(mixture_values)),
    "surrogate": Agent(surrogate, plane=SECOND_Q),
    "naive_surrogate": Agent(one_table(greedy_values, learns_chosen=True)),
    "sarsa": Agent(one_table(sampled_values), on_policy=True),
    "policy_evaluation": Agent(one_table(base_values)),
    "observer": Agent(tandem(operator_acts=False), plane=SECOND_Q),
    "teacher": Agent(tandem(operator_acts=True), plane=SECOND_Q),
}
