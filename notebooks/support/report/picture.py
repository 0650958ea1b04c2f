"""Our scores against the published ones, with a panel for each problem that has both."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rso.results import canvas
from rso.results.style import LOOKS
from support.report import budgets
from support.report.sources import Notebooks, numbers
from support.studies import title

#: The label, colour and marker of each kind of point.
KINDS = {
    "baseline": ("a baseline", LOOKS["bellman"].colour, "s"),
    "rso": ("an RSO", LOOKS["uniform_0_2"].colour, "o"),
    "conscious": ("an exploration-conscious agent", LOOKS["expected"].colour, "^"),
}
KIND_OF = dict.fromkeys(["bellman", "consistent", "baseline"], "baseline")
KIND_OF |= dict.fromkeys(["expected", "surrogate"], "conscious")


def _points(table: pd.DataFrame, column: str) -> pd.DataFrame:
    ours = table.rename(columns={column: "ours", f"{column}_low": "low", f"{column}_high": "high"})
    return ours[["method", "published", "ours", "low", "high"]].dropna(subset=["published", "ours"])


def points(notebooks: Notebooks) -> dict[str, pd.DataFrame]:
    """By the title of their panel. Deep runs that are shorter than the paper's can't be compared, and are left out."""
    panels = {}
    if (scores := numbers(notebooks, "tables/lu-figure2b.csv")) is not None:
        for problem in budgets.LU:
            if len(rows := scores[scores.problem == problem]):
                measure = "return, more is better" if problem == "lunar_lander" else "steps, fewer are better"
                extent = budgets.size(rows.budget.iloc[0]).extent
                panels[f"{title(problem)}: test {measure}\n{extent}"] = _points(rows, "test")
    if (scores := numbers(notebooks, budgets.DEEP_TABLES["mujoco"])) is not None:
        runs = budgets.deep_runs(notebooks, "mujoco")
        full = {task: size.trials for size in runs if size.length >= budgets.MUJOCO["steps"] for task in runs[size]}
        tasks = canvas.wrapped(", ".join(f"{task} (n = {trials})" for task, trials in full.items()), 48)
        rows = scores[scores.task.isin(full) & (scores.phase == "train")]
        panels[f"MuJoCo: best training return, more is better\n{tasks}"] = _points(rows, "best")
    return {heading: rows for heading, rows in panels.items() if len(rows)}


def _panel(ax: Axes, rows: pd.DataFrame) -> set[str]:
    kinds = rows.method.map(KIND_OF).fillna("rso")
    for kind, group in rows.groupby(kinds):
        _, colour, marker = KINDS[kind]
        ax.vlines(group.published, group.low, group.high, color=colour, linewidth=1, alpha=0.6)
        ax.plot(group.published, group.ours, marker, color=colour, markersize=5, markeredgecolor="white", mew=0.5)
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(limits, limits, color="0.6", linewidth=1, zorder=1)
    ax.set(xlim=limits, ylim=limits, xlabel="published", ylabel="ours")
    ax.locator_params(nbins=5)
    return set(kinds)


def draw(panels: dict[str, pd.DataFrame]) -> canvas.Figure:
    rows = (len(panels) + 1) // 2
    figure, axes = canvas.panels(rows, 2, (7.4, 0.4 + 2.5 * rows), squeeze=False)
    drawn: set[str] = set()
    for ax, (heading, table) in zip(axes.flat, panels.items(), strict=False):
        drawn |= _panel(ax, table)
        ax.set_title(heading, loc="left", fontsize=9.5)
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    keys = [
        Line2D([], [], label=words, color=colour, marker=marker, linestyle="")
        for kind, (words, colour, marker) in KINDS.items()
        if kind in drawn
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure
