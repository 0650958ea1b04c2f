"""`rso.sweep`: one experiment at several values of a setting."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from rso.methods import shown
from rso.parameters import several
from rso.results.runs import Runs
from rso.results.style import Styling
from rso.running import runner

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Sweep:
    setting: str
    runs: dict[Any, Runs]

    def _stacked(self, frames: list[pd.DataFrame]) -> pd.DataFrame:
        pairs = zip(self.runs, frames, strict=True)
        return pd.concat([frame.assign(**{self.setting: [value] * len(frame)}) for value, frame in pairs])

    @property
    def scores(self) -> pd.DataFrame:
        """`Runs.scores`, with a column for the setting."""
        return self._stacked([runs.scores for runs in self.runs.values()]).reset_index(drop=True)

    def summary(self, compare: str | None = None) -> pd.DataFrame:
        """`Runs.summary` for each value. Holm's correction is over the methods of one value."""
        frame = self._stacked([runs.summary(compare) for runs in self.runs.values()])
        return frame.reset_index().set_index([self.setting, "method"])

    def plot(self, ax: "Axes | None" = None, phase: str | None = None, **style: Unpack[Styling]) -> "Axes":
        from rso.results import drawing  # seaborn is slow to load

        last = list(self.runs.values())[-1]
        phase = last.phase(phase)
        names = {phase: "score", f"{phase}_low": "low", f"{phase}_high": "high"}
        frames = [runs.summary().rename(columns=names).assign(place=i) for i, runs in enumerate(self.runs.values())]
        values = list(map(shown, self.runs))
        points = pd.concat(frames).reset_index()
        return drawing.swept(points, self.setting, values, last.heading, last.score_label(phase), ax, **style)


def distinct_values(setting: str, given: Any) -> tuple[Any, ...]:
    values = several(given)
    if not values or any(isinstance(value, dict) for value in values) or len(set(values)) < len(values):
        raise ValueError(f"the values of {setting} must be different numbers, names or lists, not {values!r}")
    return values


def sweep(problem: Any, methods: Any, setting: str, values: Any, **arguments: Any) -> Sweep:
    """`rso.run` at each of the values of one setting or parameter. All values meet the same start states."""
    values = distinct_values(setting, values)
    if setting in arguments:
        raise ValueError(f"{setting} is swept, so it can't be given as well")
    ready = {value: runner.checked(problem, methods, **arguments, **{setting: value}) for value in values}
    return Sweep(setting, {value: experiment.run() for value, experiment in ready.items()})
