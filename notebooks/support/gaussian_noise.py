"""MDPs whose action is a number, on a fine grid, for Shani et al.'s (2019) statements about Gaussian noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from rso import exact
from rso.mdp import MDP

ACTIONS = np.linspace(-3, 3, 301)
SPACING = ACTIONS[1] - ACTIONS[0]


def gaussian(means: Any, sigma: float) -> np.ndarray:
    """For each mean, the chance that each action is nearest to a draw. The ends take the tails (Definition 4)."""
    edges = np.array([-np.inf, *(ACTIONS[:-1] + SPACING / 2), np.inf])
    return np.diff(ndtr((edges - np.asarray(means)[..., None]) / sigma))


@dataclass(frozen=True, eq=False)
class LineMDP:
    moves: np.ndarray  #: by state, action and next state
    rewards: np.ndarray  #: by state and action
    discount: float

    @cached_property
    def mdp(self) -> MDP:
        return MDP.from_arrays(self.moves, self.rewards, self.discount)

    def surrogate(self, choices: np.ndarray) -> MDP:
        """Equation 7, for any class of policies: each row of `choices`, a distribution of actions, is an action."""
        return MDP.from_arrays(choices @ self.moves, self.rewards @ choices.T, self.discount)

    def value(self, means: Any, sigma: float) -> np.ndarray:
        """The real value of the Gaussian policy with a mean for each state."""
        return exact.evaluate(self.mdp, gaussian(means, sigma))

    def visits(self, policy: np.ndarray) -> np.ndarray:
        """ρ: the discounted number of visits to each state, from a uniformly random start."""
        flow = np.einsum("sa,san->sn", policy, self.moves)
        return np.linalg.inv(np.eye(len(flow)) - self.discount * flow).mean(axis=0)

    @property
    def slopes(self) -> tuple[float, float]:
        """L_r and L_p of Definition 2. The paper's total variation is the sum of absolute differences."""
        reward_steps, move_steps = abs(np.diff(self.rewards, axis=1)), abs(np.diff(self.moves, axis=1)).sum(axis=-1)
        return reward_steps.max() / SPACING, move_steps.max() / SPACING


def wavy(rng: np.random.Generator, discount: float, states: int = 3) -> LineMDP:
    """A random MDP whose rewards, in [0, 1], and transitions are smooth waves in the action."""

    def waves(*shape: int) -> np.ndarray:
        return np.sin(rng.uniform(0.5, 2, (*shape, 1)) * ACTIONS + rng.uniform(0, 2 * np.pi, (*shape, 1)))

    moves = softmax(rng.uniform(0, 2) * waves(states, states), axis=1).swapaxes(1, 2)
    return LineMDP(moves, (1 + waves(states)) / 2, discount)


def rise(middle: float, width: float) -> np.ndarray:
    """For each action, a number that climbs from 0 to 1 over `width` around `middle`."""
    return np.clip(0.5 + (ACTIONS - middle) / width, 0, 1)


def two_states(chances: np.ndarray, rewards: np.ndarray, discount: float) -> LineMDP:
    """In either state, each action pays its reward and leads to the second state with its chance."""
    moves = np.stack([1 - chances, chances], axis=-1)
    return LineMDP(np.array([moves, moves]), np.array([rewards, rewards]), discount)


class TradeOff(NamedTuple):
    """The two sides of Theorem 8."""

    loss: float
    bias: float  #: L‖σ‖₁ / (1 − γ)², without its constant
    sensitivity: float  #: the whole second term, as printed

    def bound(self, constant: float) -> float:
        return constant * self.bias + self.sensitivity


def trade_off(line: LineMDP, sigma: float, errors: Any) -> TradeOff:
    """Theorem 8 for the means that are greedy for v*_σ + `errors`."""
    twin, gamma, (reward_slope, move_slope) = line.surrogate(gaussian(ACTIONS, sigma)), line.discount, line.slopes
    q = exact.solve(twin)
    best, guessed = ACTIONS[q.argmax(axis=1)], ACTIONS[exact.backup(twin, q.max(axis=1) + errors).argmax(axis=1)]
    lipschitz = (1 - gamma) * reward_slope + gamma * move_slope * line.rewards.max()
    distance = abs(best - guessed).max() / sigma
    return TradeOff(
        loss=(exact.solve(line.mdp).max(axis=1) - line.value(guessed, sigma)).max(),
        bias=lipschitz * sigma / (1 - gamma) ** 2,
        sensitivity=gamma * np.abs(errors).max() * min(distance / 2, 2) / (1 - gamma),
    )
