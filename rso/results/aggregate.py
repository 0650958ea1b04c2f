"""`rso.aggregate`: methods compared across problems, as Agarwal et al. (2021) advise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from rso.results import budget, formats, stats
from rso.results.runs import Runs
from rso.results.style import Style, Styling

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = [f"{name}{end}" for name in ("iqm", "improvement") for end in ("", "_low", "_high")]


def normalised(runs: Runs, phase: str) -> pd.DataFrame:
    """Scores by trial and method, from 0 for the worst trial of any method to 1 for the best, or 0.5 if all tie."""
    scores = runs.scores
    if not np.isfinite(scores[phase]).all():
        advice = ": pass phase='train'" if phase == "test" else ""
        raise ValueError(f"some trials on {runs.about.title} have no {phase} score{advice}")
    merit = runs.about.sign * scores.pivot(index="trial", columns="method", values=phase)[runs.methods].dropna()
    if merit.empty:
        raise ValueError(f"the methods have no trial on {runs.about.title} in common, so they can't be paired")
    worst, best = merit.min(axis=None), merit.max(axis=None)
    return (merit - worst) / (best - worst) if best > worst else 0 * merit + 0.5


def across_problems(frames: list[pd.DataFrame], baseline: str) -> pd.DataFrame:
    """`Aggregate.summary`, from each problem's scores by trial and method: on one scale, where more is better."""

    def improvement(pairs: list[np.ndarray]) -> Any:
        return stats.mean_improvement([own for own, _ in pairs], [theirs for _, theirs in pairs])

    rows = {}
    for method in frames[0]:
        middle = stats.stratified(stats.interquartile_mean, [frame[method].to_numpy() for frame in frames])
        # Trials with one number meet the same start states, so they are resampled as a pair.
        pairs = [frame[[method, baseline]].to_numpy().T for frame in frames]
        rows[method] = *middle, *((np.nan,) * 3 if method == baseline else stats.stratified(improvement, pairs))
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"), COLUMNS)


@dataclass(frozen=True, repr=False, eq=False)
class Aggregate:
    """The results of `rso.aggregate`."""

    experiments: list[Runs]
    baseline: str
    phase: str
    #: For each problem, the normalised scores by trial and method.
    normalised: list[pd.DataFrame]

    def __repr__(self) -> str:
        return f"<Aggregate of {', '.join(self.experiments[0].methods)} on {self.heading}>"

    def _repr_html_(self) -> str:
        return formats.as_html(formats.readable_aggregate(self.summary()), self.heading)

    @property
    def heading(self) -> str:
        fewest, most = min(map(len, self.normalised)), max(map(len, self.normalised))
        count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        titles = ", ".join(runs.about.title for runs in self.experiments)
        notes = budget.departures([runs.size for runs in self.experiments]) if budget.comparing_with_papers else []
        return "; ".join([f"{titles}: {count} {'trial' if most == 1 else 'trials'} each", *notes])

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return across_problems(self.normalised, self.baseline)

    def summary(self) -> pd.DataFrame:
        """Each method's interquartile mean, and its probability of improvement on the baseline, with 95% intervals."""
        return self._summary.copy()

    def plot(self, **style: Unpack[Styling]) -> "Figure":
        from rso.results import drawing  # seaborn is slow to load

        return drawing.aggregate(self._summary, self.baseline, self.phase, self.heading, Style(**style))


def aggregate(
    experiments: Iterable[Runs] | Mapping[Any, Runs] | Runs, baseline: Any = None, phase: str | None = None
) -> Aggregate:
    """Compare the same methods across several problems, given the `Runs` of each.

    `baseline` is by default the first method, and `phase` the test if every problem has one. Each problem's scores
    are scaled from 0 for its worst trial to 1 for its best. docs/presenting.md explains the statistics.
    """
    if isinstance(experiments, Mapping):
        experiments = experiments.values()
    given = list(experiments) if isinstance(experiments, Iterable) else [experiments]
    if not given or not all(isinstance(runs, Runs) for runs in given):
        raise TypeError(f"aggregate takes a list of the results of rso.run, one for each problem, not {experiments!r}")
    first = given[0]
    for runs in given:
        if odd := set(runs.methods) ^ set(first.methods):
            raise ValueError(
                f"every problem must have the same methods, but only one of {first.about.title} and "
                f"{runs.about.title} has {min(odd)!r}: keep those that they share with runs.select(...)"
            )
    phase = first.phase(phase or ("test" if all(runs.phase() == "test" for runs in given) else "train"))
    baseline = first.methods[0] if baseline is None else first.name_of(baseline)
    return Aggregate(given, baseline, phase, [normalised(runs, phase) for runs in given])
