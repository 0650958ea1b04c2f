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

DEFAULT_BINS = 10
#: Some environments declare the largest float32 where they mean "unbounded".
UNBOUNDED = 1e30


@dataclass(frozen=True)
class Grid:
    bins: tuple[int, ...]
    ranges: tuple[tuple[float, float], ...]

    @classmethod
    def over(cls, dimensions: tuple[Dimension, ...], bins: Any, ranges: Any) -> "Grid":
        """The grid for the `bins` and `ranges` settings. A discrete dimension gets a bin for each value."""
        count = len(dimensions)
        if not isinstance(bins, tuple):
            bins = tuple(None if dimension.size else bins for dimension in dimensions)
        ranges = ranges or (None,) * count
        for name, setting in (("bins", bins), ("ranges", ranges)):
            if len(setting) != count:
                raise ValueError(f"{name} has {len(setting)} entries, but an observation has {count} dimensions")
        declared = [(low - 0.5, high + 0.5) if size else (low, high) for low, high, size in dimensions]
        ranges = tuple(given or own for given, own in zip(ranges, declared, strict=True))
        if unbounded := [index for index, (low, high) in enumerate(ranges) if not 0 < high - low < UNBOUNDED]:
            raise ValueError(
                f"the observation has no finite range to cut into bins in dimensions {unbounded}: pass ranges=[...] "
                f"with a (low, high) pair for each of its {count} dimensions, or None where the declared bounds do"
            )
        sizes = (given or dimension.size or DEFAULT_BINS for given, dimension in zip(bins, dimensions, strict=True))
        return cls(tuple(sizes), ranges)

    @property
    def states(self) -> int:
        return math.prod(self.bins)

    @property
    def axes(self) -> Axes:
        return tuple(
            (float(low), bins / (high - low), float(bins), math.prod(self.bins[index + 1 :]))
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
