"""What the studies beyond the papers share: their sizes, and comparisons over the four problems."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rso import plots
from rso.methods import shown
from rso.parameters import choice, parse, several, whole
from rso.results import stats
from rso.results.budget import Budget
from rso.results.formats import with_interval
from rso.results.runs import Runs
from rso.results.style import label
from rso.running.tuning import Tuned
from rso.tabular.presets import PRESETS, Preset

#: The paper's size where that is cheap.
SIZES = {
    "mountain_car": {"trials": 50, "episodes": 10_000},
    "cart_pole": {"trials": 50, "episodes": 3_000},
    "acrobot": {"trials": 10, "episodes": 30_000},
    "lunar_lander": {"trials": 30, "episodes": 4_000},
}
MARKS = {1: " ▲", -1: " ▼", 0: ""}


def sizes(problems: Any, own: Mapping[str, dict[str, int]] = SIZES, **given: Any) -> dict[str, dict[str, Any]]:
    """The trials and episodes of each problem. A notebook's parameter of None leaves a problem its own."""
    changes = {name: whole(name, value) for name, value in given.items() if parse(value) is not None}
    return {name: own[name] | changes for name in (choice("problem", item, SIZES) for item in several(problems))}


def calls(sizes: Mapping[str, dict[str, Any]], **common: Any) -> dict[str, dict[str, Any]]:
    """The arguments of `rso.run` for each problem. Every test is greedy: no gap can act on it by exploration."""
    found = {problem: size | common for problem, size in sizes.items()}
    for problem, call in found.items():
        if PRESETS[problem].settings.test_policy == "exploring":
            call["test_policy"] = "greedy"
    return found


def title(problem: str) -> str:
    return PRESETS[problem].title


def budget(sizes: Mapping[str, dict[str, Any]]) -> str:
    """Each problem's size, and each way in which it isn't the paper's."""

    def described(preset: Preset, size: dict[str, Any]) -> str:
        return f"{preset.title} ({Budget.of(size['trials'], size, preset.paper_size, preset.assumed)})"

    return ", ".join(described(PRESETS[problem], size) for problem, size in sizes.items())


def full_size(experiments: Mapping[str, Runs]) -> list[str]:
    """The problems on which a claim is judged: those that ran at the paper's size or, if there are none, all."""
    return [problem for problem, runs in experiments.items() if not runs.size.reduced] or list(experiments)


def tested(runs: Runs) -> dict[str, np.ndarray]:
    """Each method's test scores by trial, with the sign that makes more better."""
    by_method = runs.scores.groupby("method", sort=False).test
    return {str(name): runs.about.sign * scores.to_numpy() for name, scores in by_method}


def marked(table: pd.DataFrame) -> pd.DataFrame:
    """A table of `stats.paired_differences`, with three more columns.

    `clear` is 1 for a clear gain, −1 for a clear loss, or 0. `shown` is the gain with its interval, and `text` has a
    mark for `clear` as well.
    """
    clear = np.sign(table.difference).where(table.p < stats.SIGNIFICANCE, 0).astype(int)
    if table.empty:
        return table.assign(clear=clear, shown="", text="")
    sizes = with_interval(table, "difference")
    return table.assign(clear=clear, shown=sizes, text=sizes + clear.map(MARKS))


def gains(differences: dict[Any, Any]) -> pd.DataFrame:
    """Each set of trial-by-trial differences as a row of `marked`, corrected together."""
    return marked(stats.paired_differences(differences))


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame({title(problem): table.text for problem, table in tables.items()})


def listed(problems: Iterable[str]) -> str:
    """The problems' titles, for the middle of a sentence."""
    *first, last = [title(problem) for problem in problems] or ["no problem"]
    return f"{', '.join(first)} and {last}" if first else last


def where(tables: Mapping[str, pd.DataFrame], clear: int = 1) -> str:
    """The problems whose table of `gains` has a clear gain, or a clear loss for −1."""
    return listed(problem for problem, table in tables.items() if (table.clear == clear).any())


def tally(table: pd.DataFrame) -> str:
    """How the comparisons in a table of `gains` came out."""
    better, worse = (table.clear > 0).sum(), (table.clear < 0).sum()
    return f"clearly better in {better} and clearly worse in {worse} of {len(table)} comparisons"


def four_panels(problems: Iterable[str], draw: Callable[[str, Axes], Any], heading: str) -> Figure:
    """A panel for each problem, drawn by `draw(problem, ax)`."""
    names = list(problems)
    rows, columns = -(-len(names) // 2), min(2, len(names))
    figure, axes = plots.panels(rows, columns, (6.6 * columns, 0.4 + 3.7 * rows), squeeze=False)
    for problem, ax in zip(names, axes.flat, strict=False):
        draw(problem, ax)
    for ax in axes.flat[len(names) :]:
        ax.remove()
    figure.suptitle(heading)
    return figure


def choices(tunings: Mapping[str, Tuned], settings: list[str]) -> pd.DataFrame:
    """For each problem and method: its best settings, those at the grid's edge, and its test score on fresh trials."""
    frames = {}
    for problem, tuned in tunings.items():
        frame = tuned.best.reindex(columns=settings).map(
            lambda value: "the preset's" if pd.isna(value) else shown(value)
        )
        frame = frame.loc[:, [name in tuned.grid for name in settings]]
        frame["at an edge"], frame["test"] = tuned.best.edge, with_interval(tuned.runs.summary(), "test")
        frames[title(problem)] = frame.rename(index=label)
    return pd.concat(frames, names=["problem"]).filter([*settings, "at an edge", "test"]).fillna("")
