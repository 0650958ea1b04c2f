"""Distributions on finitely many values, and the orders between them that Lu et al.'s theorems speak of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Distribution:
    """The first axis of `values` lists the outcomes. With further axes, each answer is an array over those."""

    values: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, *values: float) -> "Distribution":
        """Equally likely values. One that is repeated is that much more likely."""
        distinct, counts = np.unique(np.array(values, float), return_counts=True)
        return cls(distinct, counts / len(values))

    @classmethod
    def like(cls, continuous: Any) -> "Distribution":
        """A SciPy distribution, as 1,000 of its quantiles."""
        return cls.of(*continuous.ppf((np.arange(1_000) + 0.5) / 1_000))

    def expectation(self, outcomes: np.ndarray) -> np.ndarray:
        return np.tensordot(self.chances, outcomes, axes=1)

    @property
    def mean(self) -> np.ndarray:
        return self.expectation(self.values)

    @property
    def variance(self) -> np.ndarray:
        return self.expectation((self.values - self.mean) ** 2)


def same_mean(x: Distribution, y: Distribution) -> np.ndarray:
    return abs(x.mean - y.mean) <= ROUNDING


def no_less_variance(x: Distribution, y: Distribution) -> np.ndarray:
    return x.variance >= y.variance - ROUNDING


def stochastically_larger(x: Distribution, y: Distribution) -> np.ndarray:
    """x ≥st y: P[x > z] ≥ P[y > z] for all z. Both sides change only at a value of x or y."""
    margins = [x.expectation(x.values > z) - y.expectation(y.values > z) for z in (*x.values, *y.values)]
    return np.min(margins, axis=0) >= -ROUNDING


def convexly_larger(x: Distribution, y: Distribution) -> np.ndarray:
    """x ≥cx y: E f(x) ≥ E f(y) for all convex f. Each such f is a line plus a mixture of hinges max(· − z, 0)."""
    margins = [
        x.expectation(np.maximum(x.values - z, 0)) - y.expectation(np.maximum(y.values - z, 0))
        for z in (*x.values, *y.values)
    ]
    return same_mean(x, y) & (np.min(margins, axis=0) >= -ROUNDING)
