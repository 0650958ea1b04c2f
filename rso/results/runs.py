"""`Runs`: the trials of one experiment, as tidy frames."""

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rso.parameters import choice, spelling, unknown
from rso.results import published, stats
from rso.store import files as store
from rso.store.files import Trial

if TYPE_CHECKING:
    from IPython.display import Image
    from matplotlib.axes import Axes

CURVE_POINTS = 200
#: The last three are the deep agents' alone.
SCORES = ("train", "test", "steps", "diverged_at", "best_train", "best_test", "seconds")


class Runs:
    def __init__(self, trials: list[Trial], retest: Callable[[dict[str, Any]], list[np.ndarray]] | None = None) -> None:
        self.trials, self._retest, self.about = trials, retest, trials[0].about
        self._by_method: dict[str, dict[int, Trial]] = {}
        for trial in trials:
            self._by_method.setdefault(trial.about["method"], {})[trial.about["trial"]] = trial
        self.methods = list(self._by_method)

    def __repr__(self) -> str:
        return f"<Runs of {', '.join(self.methods)} on {self.about['title']}: {self.budget}>"

    def _repr_html_(self) -> str:
        from rso import notebook

        return notebook.captioned(notebook.readable(self), f"{self.about['title']}: {self.budget}")

    def trial(self, method: Any, trial: int = 0) -> Trial:
        name = getattr(method, "name", method)
        trials = self._by_method.get(name) or self._by_method.get(spelling(name))
        if not trials:
            raise unknown("method", name, self.methods)
        if trial not in trials:
            raise ValueError(f"{name} has trials {min(trials)} to {max(trials)}, not {trial}")
        return trials[trial]

    @property
    def _size(self) -> dict[str, int]:
        return {"trials": min(map(len, self._by_method.values()))} | self.about["settings"]

    @property
    def reduced(self) -> bool:
        """Whether the run is smaller than the paper's in any way."""
        return any(self._size[name] < size for name, size in self.about.get("paper_size", {}).items())

    @property
    def budget(self) -> str:
        """The size of the run, and each way in which it isn't the paper's. Every figure and table carries it."""
        size, unit = self._size, "steps" if self._size["steps"] else "episodes"
        notes = [f"{size['trials']:,} trial{'s' * (size['trials'] > 1)} × {size[unit]:,} {unit}"]
        notes += ["REDUCED BUDGET"] * self.reduced + ["assumed protocol"] * self.about.get("assumed", False)
        return "; ".join(notes + [f"changed {name}" for name in self.about.get("changed", ())])

    def phase(self, name: str | None = None) -> str:
        """The name of a phase, checked. By default the test, if there was one."""
        return choice("phase", name or ("test" if self._size["test_episodes"] else "train"), ("train", "test"))

    def _frame(self, columns: Callable[[Trial], dict[str, Any]]) -> pd.DataFrame:
        keys = ("method", "trial")
        return pd.DataFrame([{key: trial.about[key] for key in keys} | columns(trial) for trial in self.trials])

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each trial. `steps` counts all steps taken; `diverged_at` is the step that overflowed, or −1."""
        fields = [field for field in SCORES if field in self.trials[0].record]
        frame = self._frame(lambda trial: {field: trial.record[field] for field in fields})
        return frame.assign(diverged=frame.diverged_at >= 0)

    def summary(self, compare: str | None = None) -> pd.DataFrame:
        """Means with 95% intervals, and paired differences from the first method in the test or the train score."""
        summary = stats.summarise(self.scores, self.phase(compare), self.about["lower_is_better"])
        scores = published.test_scores(self.about["problem"])
        return summary.assign(published_test=scores) if len(scores) else summary

    def _curve(self, trial: Trial, field: str) -> tuple[np.ndarray, np.ndarray]:
        record = trial.record
        if field in record:
            count = len(record[field])
            return np.arange(1, count + 1) * self._size["steps"] // count, record[field]
        totals, window = np.concatenate([[0], np.cumsum(record["scores"], dtype=float)]), int(record["window"])
        ends = np.unique(np.linspace(window, len(totals) - 1, CURVE_POINTS).round().astype(int))
        return ends, (totals[ends] - totals[ends - window]) / window

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The moving mean of the training score, averaged over trials, with its 95% interval."""
        return self._curves("period_scores")

    @cached_property
    def test_curves(self) -> pd.DataFrame:
        """The same for a deep agent's evaluations."""
        if "period_test_scores" not in self.trials[0].record:
            raise ValueError("a tabular trial is tested once, at its end, so it has no test curve")
        return self._curves("period_test_scores")

    def _curves(self, field: str) -> pd.DataFrame:
        frames = []
        for method, trials in self._by_method.items():
            places, scores = zip(*(self._curve(trial, field) for trial in trials.values()), strict=True)
            columns = dict(zip(("score", "low", "high"), stats.mean_interval(scores), strict=True))
            axis = "step" if self._size["steps"] else "episode"
            frames.append(pd.DataFrame({"method": method, axis: places[0], **columns, "n": len(scores)}))
        return pd.concat(frames, ignore_index=True)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from rso import plots  # seaborn is slow to import, and a worker never needs it

        return plots.learning_curves(self, ax)

    def q(self, method: Any, trial: int = 0, table: str = "q") -> np.ndarray:
        """A learned table, with an axis for each dimension of the grid and a last one for the actions.

        `table="visits"` gives the number of updates of each entry, and `"expected_q"` an agent's other table.
        """
        rows = self.trial(method, trial).table
        if not rows.dtype.names:
            raise ValueError("a deep agent has no table")
        table = choice("table", table, rows.dtype.names[1:])
        shape = (*self.about["bins"], self.about["actions"])
        dense = np.full(shape, 0.0 if table == "visits" else self.about["settings"]["initial_q"])
        dense.reshape(-1, shape[-1])[rows["state"]] = rows[table]
        return dense

    def policy(self, method: Any, trial: int = 0) -> np.ndarray:
        """The greedy action in each cell of the grid (the first, in a tie), or −1 where the trial never was."""
        return np.where(self.q(method, trial, "visits").any(axis=-1), self.q(method, trial).argmax(axis=-1), -1)

    def animate(self, method: Any, trial: int = 0, make: Callable[..., Any] | None = None) -> "Image":
        """A GIF of the greedy policy on the first test starts. `make` makes the environment, if no id names it."""
        from rso.results.animation import animate

        return animate(self, method, trial, make)

    def policies(self, method: Any) -> np.ndarray:
        """For a run counted in steps: the greedy policy by trial, checkpoint, state and action, uniform over ties."""
        if "greedy" not in self.trial(method).record:
            raise ValueError("only a tabular run with steps=... keeps its policy at checkpoints")
        trials = self._by_method[self.trial(method).about["method"]].values()
        shape = len(trials), self._size["checkpoints"], math.prod(self.about["bins"]), self.about["actions"]
        bits = np.unpackbits([trial.record["greedy"] for trial in trials], axis=1, count=math.prod(shape[1:]))
        return bits.reshape(shape) / bits.reshape(shape).sum(axis=-1, keepdims=True)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Each trial's action gap, the best Q less the second best: the median over the steps that it trained on."""

        def gap(trial: Trial) -> dict[str, float]:
            rows = trial.table
            if not len(rows) or self.about["actions"] < 2:
                return {"gap": np.nan}
            ordered, weights = np.sort(rows["q"]), rows["visits"].sum(axis=1)
            gaps = ordered[:, -1] - ordered[:, -2]
            return {"gap": float(np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf"))}

        return self._frame(gap)

    def endings(self, phase: str = "test") -> pd.DataFrame:
        """For each trial, how many of its test or train episodes ended in each way."""
        field, names = {"test": "test_endings", "train": "endings"}[self.phase(phase)], self.about["endings"]

        def counts(trial: Trial) -> dict[str, int]:
            record = trial.record
            totals = (
                np.bincount(record[field], minlength=len(names))
                if field in record
                else record["period_endings"].sum(axis=0)
            )
            return dict(zip(names, totals.astype(int), strict=True))

        return self._frame(counts)

    def retest(self, **settings: Any) -> pd.DataFrame:
        """`scores`, with the learned tables tested again under other settings, such as `simulator="gymnasium"`.

        `test_spread` is the standard deviation of a trial's test episodes.
        """
        if not self._retest:
            raise ValueError("only the tabular results of a call to rso.run can be tested again")
        episodes = pd.DataFrame(self._retest(settings))
        return self.scores.assign(test=episodes.mean(axis=1), test_spread=episodes.std(axis=1, ddof=0))

    def save(self, folder: str | Path) -> None:
        """Write the trials to a folder of their own, for `rso.load`."""
        root = Path(folder).expanduser()
        if any(root.rglob("*.npz")):
            raise FileExistsError(f"{root} already holds results: save these to another folder")
        for trial in self.trials:
            about = trial.about
            name = f"{self.methods.index(about['method']):03}-{store.slug(about['method'])}"
            store.write(root / name / f"seed{about['seed']}-trial{about['trial']}.npz", trial)


def load(*folders: str | Path) -> Runs:
    """Open the trials of one experiment that any release stored under the given folders."""
    groups = [(folder, sorted(Path(folder).expanduser().absolute().rglob("*.npz"))) for folder in folders]
    if empty := [str(folder) for folder, paths in groups if not paths]:
        raise FileNotFoundError(f"there are no stored trials in {empty[0]}")
    trials = [store.read(path) for _, paths in groups for path in paths]
    experiments = {repr([trial.about[key] for key in ("problem", "seed", "settings")]) for trial in trials}
    methods = list(dict.fromkeys(trial.about["method"] for trial in trials))
    if len(experiments) != 1 or len({(trial.about["method"], trial.about["key"]) for trial in trials}) > len(methods):
        raise ValueError("the folders must hold one experiment, but their problems, settings, seeds or code differ")
    return Runs(sorted(trials, key=lambda trial: (methods.index(trial.about["method"]), trial.about["trial"])))
