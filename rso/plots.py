"""Plots of results. Each says what its bands are, which way is better, and how large the run was."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from rso import published, stats
from rso.results import Runs
from rso.style import Look, looks

SHADES = ("#DDDDDD", "#009E73", "#D55E00", "#332288")


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.2), **options: Any) -> tuple[Figure, Any]:
    with sns.axes_style("whitegrid", {"grid.color": "0.92"}):
        return plt.subplots(rows, columns, figsize=size, layout="constrained", **options)


def heading(runs: Runs) -> str:
    return "\n".join(textwrap.wrap(f"{runs.about['title']}: {runs.budget}", 80)).replace("$", r"\$")


def score_label(runs: Runs, phase: str) -> str:
    return f"{phase} {runs.about['unit']} ({'lower' if runs.about['lower_is_better'] else 'higher'} is better)"


def bands(ax: Axes, curves: pd.DataFrame, x: str, styles: dict[str, Look] | None = None) -> list[Any]:
    """A line with its interval for each method of a frame like `Runs.curves`."""
    lines, styles = [], styles or looks(curves.method.unique())
    for method, curve in curves.groupby("method", sort=False):
        label, colour, line = styles[str(method)]
        marker = "o" if len(curve) == 1 else ""
        lines += ax.plot(curve[x], curve.score, label=label, color=colour, linestyle=line, marker=marker, linewidth=1.6)
        ax.fill_between(curve[x], curve.low, curve.high, color=colour, alpha=0.13, linewidth=0)
    ax.set_xlabel(x)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    return lines


def side_legend(ax: Axes, handles: Sequence[Any], title: str) -> None:
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    ax.legend(handles, [h.get_label() for h in handles], title=title, title_fontsize="small", frameon=False, **place)


def learning_curves(runs: Runs, ax: Axes | None = None) -> Axes:
    ax, curves = ax or panels()[1], runs.curves
    lines = bands(ax, curves, "episode" if "episode" in curves else "step")
    window = f"moving mean of {runs.trials[0].record['window']:,} episodes\n" if "episode" in curves else ""
    side_legend(ax, lines, f"{window}bands: 95% interval, n = {curves.n.min():,}")
    ax.set_title(heading(runs), fontsize="medium", loc="left")
    ax.set_ylabel(score_label(runs, "training"))
    return ax


def _method_rows(ax: Axes, methods: Iterable[str]) -> None:
    labels = [look.label for look in looks(methods).values()]
    ax.set_yticks(range(len(labels)), labels)
    ax.set(ylim=(len(labels) - 0.5, -0.5), ylabel="")


def _dots(ax: Axes, frame: pd.DataFrame, column: str) -> None:
    """A dot for each trial, spread evenly over its method's row, so that a rerun draws the same picture."""
    styles = looks(frame.method.unique())
    for row, (method, look) in enumerate(styles.items()):
        values = frame[column][frame.method == method]
        heights = row + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
        sns.scatterplot(x=values, y=heights, color=look.colour, s=12, alpha=0.55, linewidth=0, ax=ax)
    _method_rows(ax, styles)


def trial_scores(runs: Runs) -> Figure:
    """Every trial's training and test score, with the mean, its interval and the paper's value."""
    figure, axes = panels(1, 2, (9, 1.6 + 0.33 * len(runs.methods)), sharey=True)
    scores, rows = runs.scores, range(len(runs.methods))
    for ax, phase, name in zip(axes, ("train", "test"), ("training", "test"), strict=True):
        _dots(ax, scores, phase)
        mean, _, high = np.transpose([stats.mean_interval(scores[phase][scores.method == m]) for m in runs.methods])
        label = f"mean and 95% interval, n = {len(scores) // len(rows)} trials (dots)"
        ax.errorbar(mean, rows, xerr=high - mean, fmt="k|", capsize=3, label=label)
        ax.set_xlabel(score_label(runs, name))
    if len(paper := published.test_scores(runs.about["problem"])):
        axes[1].plot(paper.reindex(runs.methods), rows, "D", color="w", markeredgecolor="k", label="published")
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(heading(runs), fontsize="medium")
    return figure


def action_gaps(runs: Runs) -> Axes:
    ax = panels(size=(7, 1.4 + 0.3 * len(runs.methods)))[1]
    gaps = runs.gaps
    _dots(ax, gaps, "gap")
    ax.set_xscale("log" if (gaps.gap > 0).all() else "symlog")
    ax.set_xlabel("best Q less second best, median over the training steps (a dot per trial)")
    ax.set_title(heading(runs), fontsize="medium", loc="left")
    return ax


def endings(runs: Runs, phase: str = "test") -> Axes:
    """The share of each method's episodes that ended in each way."""
    counts = runs.endings(phase).drop(columns="trial").groupby("method", sort=False).sum()
    ax = panels(size=(8, 1.4 + 0.3 * len(counts)))[1]
    (100 * counts.div(counts.sum(axis=1), axis=0)).plot.barh(stacked=True, color=list(SHADES), width=0.8, ax=ax)
    _method_rows(ax, runs.methods)
    side_legend(ax, ax.containers, "how they ended")
    ax.set(xlabel=f"% of {phase} episodes", xlim=(0, 100))
    ax.set_title(heading(runs), fontsize="medium", loc="left")
    return ax


def policy_maps(runs: Runs, dimensions: tuple[str, str], actions: Sequence[str], trial: int = 0) -> Figure:
    """The greedy action over a grid of two dimensions, a panel for each method."""
    figure, axes = panels(1, len(runs.methods), (1 + 2.8 * len(runs.methods), 3.7), sharey=True, squeeze=False)
    colours = ["#FFFFFF", "#0072B2", "#DDDDDD", "#E69F00", "#009E73"][: len(actions) + 1]
    drawing = {"cmap": ListedColormap(colours), "vmin": -1.5, "vmax": len(actions) - 0.5, "origin": "lower"}
    for ax, (method, look) in zip(axes[0], looks(runs.methods).items(), strict=True):
        ax.imshow(runs.policy(method, trial).T, extent=np.ravel(runs.about["ranges"]), aspect="auto", **drawing)
        ax.set(title=look.label, xlabel=dimensions[0])
        ax.grid(False)
    axes[0, 0].set_ylabel(dimensions[1])
    names = zip(colours, ["never visited", *actions], strict=True)
    handles = [Patch(facecolor=colour, edgecolor="0.5", label=name) for colour, name in names]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    figure.suptitle(f"Trial {trial} of {heading(runs)}", fontsize="medium")
    return figure
