"""Plots of results. Each says what its bands are, which way is better, and how large the run was.

Those of `Runs` take `labels`, `colors`, `title` and `math`, which docs/presenting.md explains.
"""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, Unpack

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rso.mdp import MOVES
from rso.results import canvas
from rso.results.canvas import panels, side_legend, wrapped
from rso.results.canvas import printed as printed
from rso.results.drawing import bands as bands
from rso.results.drawing import method_rows
from rso.results.runs import Runs
from rso.results.style import Style, Styling
from rso.results.style import looks as looks

SHADES = ("#DDDDDD", "#009E73", "#D55E00", "#332288")
#: About the inches that the methods' labels take to the left of the axes.
LABELS = 1.2


def heading(runs: Runs, width: int = 80) -> str:
    return wrapped(runs.heading, width)


def _dots(ax: Axes, frame: pd.DataFrame, column: str, style: Style) -> None:
    """A dot for each trial, spread evenly over its method's row, so that a rerun draws the same picture."""
    styles = style.looks(frame.method.unique())
    for row, (method, look) in enumerate(styles.items()):
        values = frame[column][frame.method == method]
        heights = row + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
        sns.scatterplot(x=values, y=heights, color=look.colour, s=12, alpha=0.55, linewidth=0, ax=ax)
    method_rows(ax, styles)


def _scores(ax: Axes, runs: Runs, phase: str, style: Style) -> None:
    """Every trial's score, with the mean, its interval and any published value."""
    scores, summary, rows = runs.scores, runs.summary(), range(len(runs.methods))
    _dots(ax, scores, phase, style)
    label = f"mean and 95% interval of n = {summary.n.min()} trials (dots)"
    ax.errorbar(summary[phase], rows, xerr=summary[f"{phase}_high"] - summary[phase], fmt="k|", capsize=3, label=label)
    if f"published_{phase}" in summary:
        ax.plot(summary.published_test, rows, "D", color="w", markeredgecolor="k", markersize=5, label="published")
    ax.set_xlabel(runs.score_label(phase))


def _score_panels(columns: Sequence[tuple[Runs, str]], style: Style) -> tuple[Figure, Any]:
    size = 1.5 + 3.5 * len(columns), 1.8 + 0.33 * len(columns[0][0].methods)
    figure, axes = canvas.row_of_panels(len(columns), size, across=1, sharey=True)
    for ax, column in zip(axes, columns, strict=True):
        _scores(ax, *column, style)
    canvas.lower_legend(figure, *axes[-1].get_legend_handles_labels())
    return figure, axes


def trial_scores(runs: Runs, **style: Unpack[Styling]) -> Figure:
    figure, _ = _score_panels([(runs, "train"), (runs, "test")], Style(**style))
    canvas.figure_title(figure, runs.heading, Style(**style))
    return figure


def beside_published(experiments: Sequence[Runs], **style: Unpack[Styling]) -> Figure:
    """Without the usual titles, each panel still names its problem."""
    chosen = Style(**style)
    figure, axes = _score_panels([(runs, "test") for runs in experiments], chosen)
    for ax, runs in zip(axes, experiments, strict=True):
        canvas.axes_title(ax, runs.heading if chosen.own_title is True else runs.about.title, Style(), 40, LABELS)
    canvas.figure_title(figure, "", chosen)
    return figure


def action_gaps(runs: Runs, **style: Unpack[Styling]) -> Axes:
    gaps, chosen = runs.gaps, Style(**style)
    ax = panels(size=(7, 1.4 + 0.3 * len(runs.methods)))[1]
    _dots(ax, gaps, "gap", chosen)
    ax.set_xscale("log" if 0 < 30 * gaps.gap.min() < gaps.gap.max() else "linear")
    room = canvas.characters(canvas.inches_across(ax) - LABELS)
    ax.set_xlabel(wrapped("best Q less second best, median over the training steps (a dot per trial)", room))
    canvas.axes_title(ax, runs.heading, chosen, indent=LABELS)
    return ax


def endings(runs: Runs, phase: str = "test", **style: Unpack[Styling]) -> Axes:
    """The share of each method's episodes that ended in each way. Here `colors` is by ending."""
    chosen = Style(**style)
    colours = [chosen.colours.get(name, shade) for name, shade in zip(runs.about.endings, cycle(SHADES))]
    counts = runs.endings(phase).drop(columns="trial").groupby("method", sort=False).sum()
    ax = panels(size=(8, 1.4 + 0.3 * len(counts)))[1]
    (100 * counts.div(counts.sum(axis=1), axis=0)).plot.barh(stacked=True, color=colours, width=0.8, ax=ax)
    method_rows(ax, chosen.looks(runs.methods))
    side_legend(ax, ax.containers, "how they ended")
    ax.set(xlabel=f"% of {phase} episodes", xlim=(0, 100))
    canvas.axes_title(ax, runs.heading, chosen, indent=LABELS)
    return ax


def policy_maps(
    runs: Runs, dimensions: tuple[str, str], actions: Sequence[str], trial: int = 0, **style: Unpack[Styling]
) -> Figure:
    """The greedy action over a grid of two dimensions, a panel for each method. Here `colors` is by action."""
    chosen, names, count = Style(**style), ["never visited", *actions], len(runs.methods)
    figure, axes = canvas.row_of_panels(count, (1 + 2.8 * count, 3.7), across=2, sharey=True)
    shades = ["#FFFFFF", "#0072B2", "#DDDDDD", "#E69F00", "#009E73"][: len(names)]
    colours = [chosen.colours.get(name, shade) for name, shade in zip(names, shades, strict=True)]
    drawing: Any = {"cmap": ListedColormap(colours), "vmin": -1.5, "vmax": len(actions) - 0.5, "origin": "lower"}
    for ax, (method, look) in zip(axes, chosen.looks(runs.methods).items(), strict=True):
        extent = np.ravel(runs.trial(method, trial).about.ranges).tolist()
        ax.imshow(runs.policy(method, trial).T, extent=extent, aspect="auto", **drawing)
        ax.set(title=look.label, xlabel=dimensions[0])
        ax.grid(False)
    axes[0].set_ylabel(dimensions[1])
    canvas.lower_legend(figure, [Patch(facecolor=colour, edgecolor="0.5") for colour in colours], names)
    canvas.figure_title(figure, f"Trial {trial} of {runs.heading}", chosen)
    return figure


def grid_world(ax: Axes, cells: np.ndarray, title: str, policy: np.ndarray | None = None) -> None:
    """A grid of `MDP.from_grid`, with an arrow for each action, as long as the policy is likely to take it."""
    shades = {"#": "#CCCCCC", "C": "#555555", "G": "#F0E442", "S": "#B3DDF2", ".": "#FFFFFF"}
    colours = [[to_rgb(shades.get(cell, "#A6DBA0")) for cell in row] for row in cells]
    ax.pcolormesh(np.array(colours), edgecolors="0.8", linewidth=0.5)
    ax.set(xticks=[], yticks=[], aspect="equal", ylim=(len(cells), 0))
    ax.set_title(title, fontsize="medium")
    for row, column in np.argwhere(np.isin(cells, ["S", "G"] if policy is None else ["G"])):
        ax.text(column + 0.5, row + 0.5, cells[row, column], ha="center", va="center")
    if policy is not None:
        states, actions = np.nonzero(policy * ~np.isin(cells, ["#", "C", "G"]).reshape(-1, 1) > 0.1)
        (rows, columns), (down, right) = np.divmod(states, cells.shape[1]), np.array(MOVES)[actions].T
        arrows = 0.48 * policy[states, actions] * np.array([right, down])
        ax.quiver(columns + 0.5, rows + 0.5, *arrows, width=0.005, angles="xy", scale_units="xy", scale=1)
