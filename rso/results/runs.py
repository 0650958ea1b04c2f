"""`Runs`: the trials of one experiment, as tidy frames."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from rso.parameters import choice, several, spelling, unknown
from rso.results import episodes, formats, published, stats
from rso.results.budget import Budget
from rso.results.curves import mean_curve
from rso.results.style import Style, Styling, name_of
from rso.store import files
from rso.store.job import Watch
from rso.store.trial import Trial

if TYPE_CHECKING:
    from IPython.display import Image
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: The last three are the deep agents' alone.
SCORES = ("train", "test", "steps", "diverged_at", "best_train", "best_test", "seconds")
#: The settings under which a finished network can be tested anew.
DEEP_TEST_SETTINGS = ("test_episodes", "test_epsilon", "max_steps", "options")
#: Gives each trial's test episodes under changed settings.
Tester = Callable[[list[Trial], dict[str, Any]], list[np.ndarray]]


def test_loaded(trials: list[Trial], changes: dict[str, Any]) -> list[np.ndarray]:
    if not trials[0].about.deep:
        raise ValueError("loaded tables can't be tested again: call rso.run, which reads the trials that are stored")
    from rso.deep.job import for_stored  # JAX is optional

    abouts = {trial.about.method: trial.about for trial in trials}  # a method may have a network of its own shape
    jobs = {name: for_stored(about, None, changes) for name, about in abouts.items()}
    return [jobs[trial.about.method].test(trial, None, Watch()) for trial in trials]


def own_names(trials: list[Trial]) -> list[str]:
    """The settings and parameters that any of the methods was given for itself."""
    return list(dict.fromkeys(name for trial in trials for name in trial.about.own))


def one_experiment(trials: list[Trial]) -> list[Trial]:
    """The trials with each copy once. Those that can't be paired are refused."""
    abouts, free = [trial.about for trial in trials], set(own_names(trials))
    if "alpha" in free:  # a method's own alpha sets its epsilon too
        free.add("epsilon")
    distinct = {id(about.settings): about.settings for about in abouts}.values()
    shared = [{name: value for name, value in settings.items() if name not in free} for settings in distinct]
    differences: dict[str, set[Any]] = {
        "problems": {(about.problem, about.learner, about.problem_key, about.actions) for about in abouts},
        "seeds": {about.seed for about in abouts},
        "settings": {json.dumps(settings, default=repr) for settings in shared},
        "grids": set() if free & {"bins", "ranges"} else {tuple(about.bins) for about in abouts},
    }
    for name, found in differences.items():
        if len(found) > 1:
            raise ValueError(f"the trials must be of one experiment, but their {name} differ")
    if len({(about.method, about.key) for about in abouts}) > len({about.method for about in abouts}):
        raise ValueError("the trials must be of one experiment, but the code of a method differs among them")
    return list({(trial.about.method, trial.about.trial): trial for trial in trials}.values())


class Runs:
    """The results of `rso.run`. What draws is imported on first use, since seaborn is slow to load."""

    def __init__(self, trials: list[Trial], tester: Tester = test_loaded) -> None:
        trials = one_experiment(trials)
        self.trials, self._tester, self.about = trials, tester, trials[0].about
        self._by_method: dict[str, dict[int, Trial]] = {}
        for trial in trials:
            self._by_method.setdefault(trial.about.method, {})[trial.about.trial] = trial
        self.methods = list(self._by_method)

    def __repr__(self) -> str:
        return f"<Runs of {', '.join(self.methods)} on {self.heading}>"

    def _repr_html_(self) -> str:
        return formats.as_html(formats.readable(self.summary()), self.heading)

    @property
    def size(self) -> Budget:
        about, trials = self.about, min(map(len, self._by_method.values()))
        size = Budget.of(trials, about.settings, about.paper_size, about.assumed, about.changed)
        return replace(size, own=tuple(own_names(self.trials)))

    @property
    def budget(self) -> str:
        """The size of the run, and each way in which it isn't the paper's."""
        return str(self.size)

    @property
    def heading(self) -> str:
        """The title of its figures and tables."""
        return f"{self.about.title}: {self.size.stated}"

    @property
    def with_own_settings(self) -> list[str]:
        """The methods that were given settings of their own. What a paper says of their namesakes isn't about them."""
        return list(dict.fromkeys(trial.about.method for trial in self.trials if trial.about.own))

    def name_of(self, method: Any) -> str:
        """The name of one of the methods, which is given as itself or as people type it."""
        name = name_of(method)
        for typed in (name, name.strip(), spelling(name)):
            if typed in self._by_method:
                return typed
        raise unknown("method", name, self.methods)

    def select(self, *methods: Any) -> "Runs":
        """The same results for some of the methods, in the order given. The first is then the baseline."""
        listed: list[Any] = []
        for item in methods:  # a name that looks like a number, or has a comma, must not be parsed
            if isinstance(item, str):
                listed += [item] if item in self.methods else several(item)
            else:
                listed += item if isinstance(item, Iterable) else [item]
        if not listed:
            raise ValueError(f"select needs at least one of the methods: {', '.join(self.methods)}")
        names = dict.fromkeys(map(self.name_of, listed))
        return Runs([trial for name in names for trial in self._by_method[name].values()], self._tester)

    def trial(self, method: Any, trial: int = 0) -> Trial:
        name = self.name_of(method)
        trials = self._by_method[name]
        if trial not in trials:
            raise ValueError(f"{name} has trials {min(trials)} to {max(trials)}, not {trial}")
        return trials[trial]

    def phase(self, name: str | None = None) -> str:
        return self.about.phase(name)

    def score_label(self, phase: str) -> str:
        better = "lower" if self.about.lower_is_better else "higher"
        return f"{'training' if phase == 'train' else phase}: {self.about.unit}\n({better} is better)"

    def _frame(self, columns: Callable[[Trial], dict[str, Any]]) -> pd.DataFrame:
        rows = [{"method": each.about.method, "trial": each.about.trial} | columns(each) for each in self.trials]
        return pd.DataFrame(rows)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each trial. `steps` counts all steps taken; `diverged_at` is the step that overflowed, or −1."""
        fields = [field for field in SCORES if field in self.trials[0].record]
        frame = self._frame(lambda trial: {field: trial.record[field] for field in fields})
        return frame.assign(diverged=frame.diverged_at >= 0)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode: method, trial, phase, episode (from 1 in each phase), score and ending."""
        return episodes.tidy(self.trials, self.methods)

    def summary(self, compare: str | None = None, baseline: Any = None) -> pd.DataFrame:
        """Means with 95% intervals, and paired differences from `baseline`, by default the first method.

        `compare` says whether those are differences of the test or of the train score.
        """
        name = None if baseline is None else self.name_of(baseline)
        summary = stats.summarise(self.scores, self.phase(compare), self.about.sign, name)
        scores = published.beside(self.about).drop(self.with_own_settings, errors="ignore")
        return summary.assign(published_test=scores) if len(scores) else summary

    def _curves(self, field: str) -> pd.DataFrame:
        frames = [mean_curve(list(trials.values()), field) for trials in self._by_method.values()]
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The moving mean of the training score, averaged over trials, with its 95% interval."""
        return self._curves("period_scores")

    @cached_property
    def test_curves(self) -> pd.DataFrame:
        """The same for a deep agent's evaluations."""
        if not self.about.deep:
            raise ValueError("a tabular trial is tested once, at its end, so it has no test curve")
        return self._curves("period_test_scores")

    def plot(self, ax: "Axes | None" = None, **style: Unpack[Styling]) -> "Axes":
        from rso.results import drawing

        window = self.trials[0].record["window"] if "episode" in self.curves else None
        return drawing.learning_curves(self.curves, self.heading, self.score_label("train"), window, ax, Style(**style))

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """A deep agent's loss, Q and, for DDQN, action gap: their means over the updates before each evaluation."""
        if not self.about.deep:
            raise ValueError("only deep agents have diagnostics; a table has `gaps` and `q`")
        frames = [
            pd.DataFrame(
                {"method": trial.about.method, "trial": trial.about.trial, "step": trial.record["evaluation_steps"]}
                | {name: trial.record[name] for name in ("loss", "q", "gap") if name in trial.record}
            )
            for trial in self.trials
            if "loss" in trial.record
        ]
        if not frames:
            raise ValueError("these runs have no diagnostics: they learned nothing, or were stored in format 1")
        return pd.concat(frames, ignore_index=True)

    def plot_diagnostics(self, **style: Unpack[Styling]) -> "Figure":
        from rso.results import drawing

        return drawing.diagnostics(self.diagnostics, self.heading, Style(**style))

    def q(self, method: Any, trial: int = 0, table: str = "q") -> np.ndarray:
        """A learned table, with an axis for each dimension of the grid and a last one for the actions.

        `table="visits"` gives the number of updates of each entry, and another name one of the agent's other tables.
        """
        chosen = self.trial(method, trial)
        about, rows = chosen.about, chosen.table
        table = choice("table", table, (rows.dtype.names or ())[1:])
        shape = (*about.bins, about.actions)
        start = 0 if table == "visits" else about.starts.get(table, about.settings["initial_q"])
        dense = np.full(shape, start, float)
        dense.reshape(-1, shape[-1])[rows["state"]] = rows[table]
        return dense

    def policy(self, method: Any, trial: int = 0) -> np.ndarray:
        """The greedy action in each cell of the grid (the first, in a tie), or −1 where the trial never was."""
        return np.where(self.q(method, trial, "visits").any(axis=-1), self.q(method, trial).argmax(axis=-1), -1)

    def policies(self, method: Any) -> np.ndarray:
        """For a run counted in steps: the greedy policy by trial, checkpoint, state and action, uniform over ties."""
        if "greedy" not in self.trial(method).record:
            raise ValueError("only a tabular run with steps=... keeps its policy at checkpoints")
        about = self.trial(method).about
        trials = self._by_method[about.method].values()
        shape = len(trials), about.settings["checkpoints"], math.prod(about.bins), about.actions
        bits = np.unpackbits([trial.record["greedy"] for trial in trials], axis=1, count=math.prod(shape[1:]))
        return bits.reshape(shape) / bits.reshape(shape).sum(axis=-1, keepdims=True)

    def animate(self, method: Any, trial: int = 0, make: Callable[..., Any] | None = None) -> "Image":
        """A GIF of the final policy on the first test starts. `make` makes the environment, if no id names it."""
        from rso.results import animation

        if self.about.deep:
            return animation.gif(animation.deep_show(self.trial(method, trial), make))
        return animation.gif(animation.tabular_show(self.trial(method, trial), self.q(method, trial), make))

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Each trial's action gap, the best Q less the second best: the median over the steps that it trained on."""
        if self.about.deep:
            raise ValueError("a deep agent has no table to take gaps from; DDQN's are in `diagnostics`")

        def gap(trial: Trial) -> dict[str, float]:
            rows = trial.table
            if not len(rows) or self.about.actions < 2:
                return {"gap": np.nan}
            ordered, weights = np.sort(rows["q"]), rows["visits"].sum(axis=1)
            gaps = ordered[:, -1] - ordered[:, -2]
            return {"gap": float(np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf"))}

        return self._frame(gap)

    def endings(self, phase: str = "test") -> pd.DataFrame:
        """For each trial, how many of its test or train episodes ended in each way."""
        if self.about.deep:
            raise ValueError("deep agents don't note how their episodes ended")
        field, names = {"test": "test_endings", "train": "endings"}[self.phase(phase)], self.about.endings

        def counts(trial: Trial) -> dict[str, int]:
            if field in trial.record:
                totals = np.bincount(trial.record[field], minlength=len(names))
            else:
                totals = trial.record["period_endings"].sum(axis=0)
            return dict(zip(names, totals.astype(int), strict=True))

        return self._frame(counts)

    def retest(self, **settings: Any) -> pd.DataFrame:
        """`scores`, with what was learned tested again under other settings, such as `simulator="gymnasium"`.

        `test_spread` is the standard deviation of a trial's test episodes.
        """
        if self.about.deep and (others := settings.keys() - DEEP_TEST_SETTINGS):
            raise ValueError(
                f"{min(others)} is no setting of a network's test: those are {', '.join(DEEP_TEST_SETTINGS)}"
            )
        episodes = pd.DataFrame(self._tester(self.trials, settings))
        return self.scores.assign(test=episodes.mean(axis=1), test_spread=episodes.std(axis=1, ddof=0))

    def save(self, folder: str | Path) -> None:
        """Write the trials to a folder of their own, for `rso.load`."""
        root = Path(folder).expanduser()
        if any(root.rglob("*.npz")):
            raise FileExistsError(f"{root} already holds results: save these to another folder")
        for trial in self.trials:
            files.write(files.saved_path(root, self.methods.index(trial.about.method), trial.about), trial)


def load(*folders: str | Path) -> Runs:
    """Open the trials of one experiment that any release stored under the given folders."""
    groups = [(folder, sorted(Path(folder).expanduser().absolute().rglob("*.npz"))) for folder in folders]
    if empty := [str(folder) for folder, paths in groups if not paths]:
        raise FileNotFoundError(f"there are no stored trials in {empty[0]}")
    trials = [files.read(path) for _, paths in groups for path in paths]
    methods = list(dict.fromkeys(trial.about.method for trial in trials))
    return Runs(sorted(trials, key=lambda trial: (methods.index(trial.about.method), trial.about.trial)))
