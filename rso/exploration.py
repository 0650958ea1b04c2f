"""Exploration rules. Each takes a row of Q and returns `(chosen, played, explored)`.

`chosen` is the action that the agent wanted, `played` the one that it took, and `explored` the coin
that came up with probability ε. Only under ε-greedy does the first differ from the second.
"""

import math

import numpy as np

from rso.fast import inline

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
def greedy(row: Row, rng: np.random.Generator) -> int:
    """The best action. Ties are broken uniformly, and only they cost a draw."""
    value, ties = largest(row), 0
    for action in range(len(row)):
        ties += row[action] == value
    if ties > 1:
        skip = int(rng.random() * ties)
        for action in range(len(row)):
            skip -= row[action] == value
            if skip < 0:
                return action
    return first_greedy(row)


@inline
def sample(probabilities: np.ndarray, length: int, rng: np.random.Generator) -> int:
    left, index = rng.random(), 0
    for candidate in range(length - 1):
        left -= probabilities[candidate]
        index += left >= 0
    return index


@inline
def epsilon_greedy(row: Row, epsilon: float, temperature: float, base: np.ndarray, rng: np.random.Generator) -> Choice:
    """Greedy, or with probability ε a draw from the base policy π0."""
    chosen = greedy(row, rng)
    if rng.random() < epsilon:
        return chosen, sample(base, len(row), rng), True
    return chosen, chosen, False


@inline
def softmax(row: Row, epsilon: float, temperature: float, base: np.ndarray, rng: np.random.Generator) -> Choice:
    """A draw in proportion to exp(Q / temperature), or with probability ε from the base policy."""
    if rng.random() < epsilon:
        action = sample(base, len(row), rng)
        return action, action, True
    share, value, coldness, total = rng.random(), largest(row), 1 / temperature, 0.0
    for candidate in range(len(row)):
        total += math.exp((row[candidate] - value) * coldness)
    action, reached = 0, 0.0
    for candidate in range(len(row) - 1):
        reached += math.exp((row[candidate] - value) * coldness)
        action += reached <= share * total
    return action, action, False


@inline
def perturbed(row: Row, epsilon: float, temperature: float, base: np.ndarray, rng: np.random.Generator) -> Choice:
    """Greedy, but with probability ε each Q first gets noise from U(−m/2, m/2), m being the largest |Q|."""
    explored, size = rng.random() < epsilon, 0.0
    if explored:
        for candidate in range(len(row)):
            size = max(size, abs(row[candidate]))
    if size == 0:
        action = greedy(row, rng)
        return action, action, explored
    action, best = 0, -math.inf
    for candidate in range(len(row)):
        noisy = row[candidate] + size * (rng.random() - 0.5)
        if noisy > best:
            action, best = candidate, noisy
    return action, action, True


RULES = {"epsilon_greedy": epsilon_greedy, "softmax": softmax, "perturbed": perturbed}
