"""Sequences of β. They are drawn in blocks outside the compiled loop, so any distribution or schedule works."""

import copyreg
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

#: Fixed, because what some SciPy samplers return depends on how many values are asked for.
BLOCK = 16_384

# Unpickling calls `Normal.__new__` without arguments, which gives the standard normal: a worker would draw from that.
copyreg.pickle(stats.Normal, lambda normal: (object.__new__, (stats.Normal,), vars(normal)))


@dataclass(frozen=True)
class Betas:
    #: `draw(updates, rng)` gives β_k for each update number k.
    draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    label: str
    #: The largest mean of any β_k, or of a cycle. The theorems need it to be 1 at most.
    mean: float
    #: Whether all β_k are independent and alike, so that a draw that has no effect can be saved for later.
    identical: bool = False
    #: The user's own functions among its sources.
    function: Any = None

    def block(self, first: int, rng: np.random.Generator, size: int = BLOCK) -> np.ndarray:
        values = np.asarray(self.draw(np.arange(first, first + size), rng), dtype=float)
        if not (values.min() >= 0 and values.max() < np.inf):
            raise ValueError(f"β must be finite and not negative, but {self.label} gives {values.min():g}")
        return values


def _cycle(values: np.ndarray, updates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.tile(np.roll(values, -updates[0]), len(updates) // len(values) + 1)[: len(updates)]


def _frozen(distribution: Any, updates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return distribution.rvs(size=len(updates), random_state=rng)


def _discrete(distribution: Any, updates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """SciPy's own `rvs` would cut the values to whole numbers."""
    return distribution.ppf(rng.random(len(updates)))


def _random_variable(variable: Any, updates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return variable.sample(len(updates), rng=rng)


def _function(function: Callable[..., Any], updates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    try:
        return function(updates) + np.zeros(len(updates))
    except (TypeError, ValueError) as error:
        raise ValueError(f"a function for β gets an array of update numbers (try np.where): {error}") from None


def _phases(starts: list[int], phases: list[Betas], updates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    parts = np.split(updates, np.searchsorted(updates, starts[1:]))
    return np.concatenate([phase.draw(part, rng) for phase, part in zip(phases, parts, strict=True) if len(part)])


def _distribution(beta: Any) -> Betas:
    if hasattr(beta, "dist"):
        arguments = [*map(str, beta.args), *(f"{key}={value}" for key, value in beta.kwds.items())]
        label = f"{beta.dist.name}({', '.join(arguments)})"
    else:
        label = getattr(beta, "name", None) or str(beta)
    try:
        lowest = beta.support()[0]
    except TypeError:
        raise ValueError(f"β = {label} needs its parameters, as in scipy.stats.gamma(2, scale=0.5)") from None
    if np.isnan(lowest):
        raise ValueError(f"β = {label} has invalid parameters")
    if lowest < 0:
        raise ValueError(f"β must not be negative, but {label} takes values down to {lowest:g}")
    draw: Callable[..., np.ndarray]
    if isinstance(getattr(beta, "dist", beta), stats.rv_discrete):
        draw = _discrete
    else:
        draw = _frozen if hasattr(beta, "rvs") else _random_variable
    return Betas(partial(draw, beta), label, float(beta.mean()), True)


def _schedule(beta: Mapping[int, Any]) -> Betas:
    starts = sorted(beta)
    if starts[:1] != [0]:
        raise ValueError("a schedule of β must start at update 0, as in {0: first, 100_000: second}")
    phases = [as_betas(beta[start]) for start in starts]
    label = ", then ".join(f"{phase.label} from {start:g}" for start, phase in zip(starts, phases, strict=True))
    return Betas(
        partial(_phases, starts, phases),
        label,
        max(phase.mean for phase in phases),
        function=[phase.function for phase in phases],
    )


def as_betas(beta: Any) -> Betas:
    """Check a user's description of a sequence (see `RSO`) and give it one form."""
    if hasattr(beta, "support"):
        return _distribution(beta)
    if isinstance(beta, Mapping):
        return _schedule(beta)
    if isinstance(beta, int | float | np.number | list | tuple | np.ndarray) and np.size(beta):
        values = np.array(beta, dtype=float).ravel()
        label = ", ".join(f"{value:g}" for value in values)
        betas = Betas(partial(_cycle, values), label, float(values.mean()), len(values) == 1)
        betas.block(0, np.random.default_rng(0), len(values))
        return betas
    if callable(beta):
        draw, label = partial(_function, beta), getattr(beta, "__name__", "schedule")
        return Betas(draw, label, float(Betas(draw, label, 0).block(0, np.random.default_rng(0)).mean()), function=beta)
    raise TypeError(f"β must be a number, a SciPy distribution, a list, a dict or a function, not {beta!r}")
