"""Curves with their intervals, drawn from tidy frames and labels."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from rso.results.style import Look, looks

DIAGNOSTICS = {"loss": "loss", "q": "Q of the sampled transitions", "gap": "best Q less second best"}
#: A diagnostic whose size grows this many times past its early one gets a logarithmic axis.
EXPLOSION = 1_000


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.2), **options: Any) -> tuple[Figure, Any]:
    with sns.axes_style("whitegrid", {"grid.color": "0.92"}):
        return plt.subplots(rows, columns, figsize=size, layout="constrained", **options)


def wrapped(title: str, width: int = 80) -> str:
    """Dollars are escaped, or matplotlib would read them as mathematics."""
    return "\n".join(textwrap.wrap(title, width)).replace("$", r"\$")


def count_along(ax: Axes, name: str, intervals: int = 5) -> None:
    ax.set_xlabel(name)
    ax.locator_params(axis="x", nbins=intervals)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def bands(ax: Axes, curves: pd.DataFrame, x: str, styles: dict[str, Look] | None = None) -> list[Any]:
    """A line with its interval for each method of a frame like `Runs.curves`."""
    lines, styles = [], styles or looks(curves.method.unique())
    for method, curve in curves.groupby("method", sort=False):
        label, colour, line = styles[str(method)]
        marker = "o" if len(curve) == 1 else ""
        lines += ax.plot(curve[x], curve.score, label=label, color=colour, linestyle=line, marker=marker, linewidth=1.6)
        ax.fill_between(curve[x], curve.low, curve.high, color=colour, alpha=0.13, linewidth=0)
    count_along(ax, x)
    return lines


def side_legend(ax: Axes, handles: Sequence[Any], title: str) -> None:
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    ax.legend(handles, [h.get_label() for h in handles], title=title, title_fontsize="small", frameon=False, **place)


def learning_curves(curves: pd.DataFrame, title: str, score_label: str, window: int | None, ax: Axes | None) -> Axes:
    ax = ax or panels()[1]
    lines = bands(ax, curves, "episode" if "episode" in curves else "step")
    note = f"bands: 95% interval, n = {curves.n.min():,}"
    side_legend(ax, lines, f"moving mean of {window:,} episodes\n{note}" if window else note)
    ax.set_title(wrapped(title), fontsize="medium", loc="left")
    ax.set_ylabel(score_label)
    return ax


def swept(
    points: pd.DataFrame, setting: str, values: Sequence[str], title: str, score_label: str, ax: Axes | None
) -> Axes:
    """Each method's score at each `place` among a setting's values, which are evenly spaced whatever their kind."""
    ax = ax or panels()[1]
    lines = bands(ax, points, "place")
    plt.setp(lines, marker="o", markersize=3.5)
    ax.set_xticks(range(len(values)), values)
    ax.set(xlabel=setting, ylabel=score_label)
    side_legend(ax, lines, f"bands: 95% interval, n = {points.n.min():,}")
    ax.set_title(wrapped(title, 60), fontsize="medium", loc="left")
    return ax


def diagnostics(frame: pd.DataFrame, title: str) -> Figure:
    """A line for each trial of a frame like `Runs.diagnostics`, since a mean would hide the one that explodes."""
    names = [name for name in DIAGNOSTICS if name in frame]
    figure, axes = panels(1, len(names), (0.5 + 4 * len(names), 3.9))
    styles, handles = looks(frame.method.unique()), {}
    for ax, name in zip(axes, names, strict=True):
        for (method, _), trial in frame.groupby(["method", "trial"], sort=False):
            label, colour, line = styles[str(method)]
            (handles[label],) = ax.plot(trial.step, trial[name], color=colour, linestyle=line, linewidth=1, alpha=0.8)
        sizes = frame[name].abs()
        early = sizes.groupby([frame.method, frame.trial]).first().median()
        if name == "loss" and sizes.min() > 0:
            ax.set_yscale("log")
        elif sizes.max() > EXPLOSION * max(early, 1):
            ax.set_yscale("symlog")
        count_along(ax, "step", intervals=3)
        ax.set_ylabel(DIAGNOSTICS[name])
    note = "a line for each trial: means over the updates between evaluations"
    figure.legend(handles.values(), handles, title=note, loc="outside lower center", ncols=len(handles), frameon=False)
    figure.suptitle(wrapped(title), fontsize="medium")
    return figure
