"""Discretisation: equal bins in each dimension of an observation, with outliers in the edge bins."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rso.envs.simulator import Dimension, Simulator
from rso.jit.tricks import inline

#: For each dimension: its lower end, bins per unit, the number of bins, and the table's rows from one bin to the next.
Axes = tuple[tuple[float, float, float, int], ...]

DEFAULT_BINS, MAX_STATES = 10, 10**15
#: Some environments declare the largest number of their type where they mean "unbounded".
UNBOUNDED = 1e18


def bins_per_unit(bins: int, low: float, high: float) -> float:
    """An observation such as 0 may lie exactly on an edge. It belongs to the upper bin, however the division rounds."""
    scale, places = bins / (high - low), np.arange(1, min(bins, 10**6))
    edges = (low + places / scale).round(12)
    misplaced = (edges == edges.astype(np.float32)) & ((edges - low) * scale < places)
    return scale * (1 + 2**-50) if misplaced.any() else scale


def cut(dimension: Dimension, bins: int | None, span: tuple[float, float] | None) -> tuple[int, tuple[float, float]]:
    """One dimension's number of bins and its range, from those that were given, if any."""
    if dimension.size:
        return bins or dimension.size, span or (dimension.low - 0.5, dimension.high + 0.5)
    low, high = span or (dimension.low, dimension.high)
    values = math.floor(high) - math.ceil(low) + 1 if dimension.whole else 0
    if values > 0 and (bins is None or bins >= values):
        return values, (math.ceil(low) - 0.5, math.floor(high) + 0.5)
    return bins or DEFAULT_BINS, (low, high)


@dataclass(frozen=True)
class Grid:
    bins: tuple[int, ...]
    ranges: tuple[tuple[float, float], ...]

    @classmethod
    def over(cls, dimensions: tuple[Dimension, ...], bins: Any, ranges: Any) -> "Grid":
        """The grid for the `bins` and `ranges` settings. A dimension of whole numbers gets a bin for each value."""
        count = len(dimensions)
        if not isinstance(bins, tuple):
            bins = tuple(None if dimension.size else bins for dimension in dimensions)
        ranges = ranges or (None,) * count
        for name, setting in (("bins", bins), ("ranges", ranges)):
            if len(setting) != count:
                raise ValueError(f"{name} has {len(setting)} entries, but an observation has {count} dimensions")
        sizes, spans = zip(*map(cut, dimensions, bins, ranges), strict=True)
        if unbounded := [index for index, (low, high) in enumerate(spans) if not 0 < high - low < UNBOUNDED]:
            raise ValueError(
                f"the observation has no finite range to cut into bins in dimensions {unbounded}: pass ranges=[...] "
                f"with a (low, high) pair for each of its {count} dimensions, or None where the declared bounds do"
            )
        if math.prod(sizes) > MAX_STATES:
            raise ValueError(
                f"the observation's {count} numbers make about 10^{sum(map(math.log10, sizes)):.0f} states, which no "
                "table holds: pass fewer bins, wrap the environment so that it shows less, or use agent='ddqn'"
            )
        return cls(sizes, spans)

    @property
    def states(self) -> int:
        return math.prod(self.bins)

    @property
    def axes(self) -> Axes:
        return tuple(
            (float(low), bins_per_unit(bins, low, high), float(bins), math.prod(self.bins[index + 1 :]))
            for index, (bins, (low, high)) in enumerate(zip(self.bins, self.ranges, strict=True))
        )


def locator(simulator: Simulator) -> Callable[[Any, Axes], int]:
    """The function from a simulator's state to its row of the table."""
    observe, rounded = simulator.observe, simulator.compiled
    if observe is None:
        return inline(lambda state, axes: state)

    @inline
    def locate(state: Any, axes: Axes) -> int:
        observation, index = observe(state), 0
        for dimension in range(len(axes)):
            low, scale, bins, stride = axes[dimension]
            # Gymnasium hands out float32, and an observation near an edge must land in the same bin here.
            number = np.float32(observation[dimension]) if rounded else observation[dimension]
            place = (number - low) * scale
            if not 0 <= place < bins:
                if place != place:
                    raise ValueError("the environment gave an observation that is NaN")
                place = 0.0 if place < 0 else bins - 1
            index += stride * int(place)
        return index

    return locate
