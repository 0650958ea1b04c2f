"""Exploration rules. Each takes a row of Q and returns `(chosen, played, explored)`.

`chosen` is the action that the agent wanted, `played` the one that it took, and `explored` the coin
that came up with probability ε. Only under ε-greedy does the first differ from the second.
"""

import math

from rso.jit.tricks import Dice, decay, inline, roll

Row = tuple[float, ...]
Choice = tuple[int, int, bool]


@inline
def first_greedy(row: Row) -> int:
    best, value = 0, row[0]
    for action in range(1, len(row)):
        if row[action] > value:
            best, value = action, row[action]
    return best


@inline
def largest(row: Row) -> float:
    """Like `max`, whose compiled form spends time on NaNs that a table never holds."""
    value = row[0]
    for action in range(1, len(row)):
        value = row[action] if row[action] > value else value
    return value


@inline
def count_best(row: Row) -> int:
    value, ties = largest(row), 0
    for action in range(len(row)):
        ties += row[action] == value
    return ties


@inline
def among_best(row: Row, draw: float) -> int:
    """One of the best actions, uniformly. It has no jumps, for MDPs in which exact ties come and go."""
    value, skip, best, passed = largest(row), (int(draw * 2**32) * count_best(row)) >> 32, 0, 0
    for action in range(len(row) - 1):
        passed += row[action] == value
        best += passed <= skip
    return best


@inline
def greedy(row: Row, rng: Dice) -> int:
    """The best action. Only a tie costs a draw."""
    return first_greedy(row) if count_best(row) == 1 else among_best(row, roll(rng))


@inline
def sample(base: Row, chance: float, draw: float) -> int:
    """The base policy's action for a draw that is uniform below `chance`, so that the coin's draw serves twice."""
    action, reached = 0, 0.0
    for candidate in range(len(base) - 1):
        reached += chance * base[candidate]
        action += reached <= draw
    return action


@inline
def epsilon_greedy(row: Row, epsilon: float, temperature: float, base: Row, rng: Dice) -> Choice:
    """Greedy, or with probability ε a draw from the base policy."""
    chosen, draw = among_best(row, roll(rng)), roll(rng)
    explored, other = draw < epsilon, sample(base, epsilon, draw)  # with both at hand, the choice compiles to no jump
    return chosen, other if explored else chosen, explored


@inline
def softmax(row: Row, epsilon: float, temperature: float, base: Row, rng: Dice) -> Choice:
    """A draw in proportion to exp(Q / temperature), or with probability ε from the base policy."""
    draw = roll(rng)
    if draw < epsilon:
        action = sample(base, epsilon, draw)
        return action, action, True
    share, value, coldness, total = (draw - epsilon) / (1 - epsilon), largest(row), 1 / temperature, 0.0
    for candidate in range(len(row)):
        total += decay((value - row[candidate]) * coldness)
    action, reached = 0, 0.0
    for candidate in range(len(row) - 1):
        reached += decay((value - row[candidate]) * coldness)
        action += reached <= share * total
    return action, action, False


@inline
def perturbed(row: Row, epsilon: float, temperature: float, base: Row, rng: Dice) -> Choice:
    """Greedy, but with probability ε each Q first gets noise from U(−m/2, m/2), m being the largest |Q|."""
    explored, size = roll(rng) < epsilon, 0.0
    if explored:
        for candidate in range(len(row)):
            size = max(size, abs(row[candidate]))
    if size == 0:
        action = greedy(row, rng)
        return action, action, explored
    action, best = 0, -math.inf
    for candidate in range(len(row)):
        noisy = row[candidate] + size * (roll(rng) - 0.5)
        if noisy > best:
            action, best = candidate, noisy
    return action, action, True


@inline
def always_greedy(row: Row, epsilon: float, temperature: float, base: Row, rng: Dice) -> Choice:
    action = greedy(row, rng)
    return action, action, False


@inline
def always_first_greedy(row: Row, epsilon: float, temperature: float, base: Row, rng: Dice) -> Choice:
    action = first_greedy(row)
    return action, action, False


RULES = {"epsilon_greedy": epsilon_greedy, "softmax": softmax, "perturbed": perturbed}
#: "exploring" keeps the rule of training.
TEST_POLICIES = {"greedy": always_greedy, "first_greedy": always_first_greedy, "exploring": None}
