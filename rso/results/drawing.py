"""Curves and estimates with their intervals, drawn from tidy frames and labels."""

from collections.abc import Sequence
from typing import Any, Unpack

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from rso.results import canvas
from rso.results.canvas import panels, side_legend
from rso.results.style import Look, Style, Styling, looks

DIAGNOSTICS = {"loss": "loss", "q": "Q of the sampled transitions", "gap": "best Q less second best"}
#: A diagnostic whose size grows this many times past its early one gets a logarithmic axis.
EXPLOSION = 1_000


def count_along(ax: Axes, name: str, intervals: int = 5) -> None:
    ax.set_xlabel(name)
    ax.locator_params(axis="x", nbins=intervals)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def bands(ax: Axes, curves: pd.DataFrame, x: str, styles: dict[str, Look] | None = None) -> list[Any]:
    """A line with its interval for each method of a frame like `Runs.curves`."""
    lines, styles = [], styles or looks(curves.method.unique())
    for method, curve in curves.groupby("method", sort=False):
        label, colour, line = styles[str(method)]
        marker, width = "o" if len(curve) == 1 else "", 1.1 if canvas.printed_width.get() else 1.6
        lines += ax.plot(curve[x], curve.score, label=label, color=colour, ls=line, marker=marker, linewidth=width)
        ax.fill_between(curve[x], curve.low, curve.high, color=colour, alpha=0.13, linewidth=0)
    count_along(ax, x, 3 if canvas.inches_across(ax) < canvas.NARROW else 5)
    return lines


def learning_curves(
    curves: pd.DataFrame, heading: str, score_label: str, window: int | None, ax: Axes | None, style: Style
) -> Axes:
    ax = ax or panels()[1]
    lines = bands(ax, curves, "episode" if "episode" in curves else "step", style.looks(curves.method.unique()))
    note = f"bands: 95% interval, n = {curves.n.min():,}"
    side_legend(ax, lines, f"moving mean of {window:,} episodes\n{note}" if window else note)
    canvas.axes_title(ax, heading, style)
    ax.set_ylabel(score_label)
    return ax


def by_value(ax: Axes, points: pd.DataFrame, setting: str, values: Sequence[str], styles: dict[str, Look]) -> list[Any]:
    """Each method's score at each `place` among a setting's values, which are evenly spaced whatever their kind."""
    lines = bands(ax, points, "place", styles)
    plt.setp(lines, marker="o", markersize=3.5)
    ax.set_xticks(range(len(values)), [Style().text(value) for value in values])
    ax.set_xlabel(setting)
    return lines


def swept(
    points: pd.DataFrame,
    setting: str,
    values: Sequence[str],
    heading: str,
    score_label: str,
    ax: Axes | None,
    **style: Unpack[Styling],
) -> Axes:
    chosen, ax = Style(**style), ax or panels()[1]
    lines = by_value(ax, points, setting, values, chosen.looks(points.method.unique()))
    ax.set_ylabel(score_label)
    side_legend(ax, lines, f"bands: 95% interval, n = {points.n.min():,}")
    canvas.axes_title(ax, heading, chosen, 60)
    return ax


def sensitivity(
    settings: dict[str, tuple[pd.DataFrame, list[str]]], heading: str, score_label: str, style: Style
) -> Figure:
    """A panel for each setting, from its points and the names of its values."""
    every = pd.concat(points for points, _ in settings.values())
    styles, handles = style.looks(every.method.unique()), dict[str, Any]()
    figure, axes = canvas.row_of_panels(len(settings), (max(6, 1 + 3.2 * len(settings)), 4.4), across=1, sharey=True)
    count = every.n.min()
    banded = count > 2  # the interval of two trials is so wide that it would flatten the lines
    for ax, (setting, (points, values)) in zip(axes, settings.items(), strict=True):
        points = points if banded else points.assign(low=points.score, high=points.score)
        handles |= {line.get_label(): line for line in by_value(ax, points, setting, values, styles)}
        if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set_ylabel(score_label)
    note = f"bands: 95% interval, n = {count:,}" if banded else f"n = {count}, too few for intervals"
    canvas.lower_legend(figure, list(handles.values()), list(handles), note)
    canvas.figure_title(figure, heading, style)
    return figure


def diagnostics(frame: pd.DataFrame, heading: str, style: Style) -> Figure:
    """A line for each trial of a frame like `Runs.diagnostics`, since a mean would hide the one that explodes."""
    names = [name for name in DIAGNOSTICS if name in frame]
    figure, axes = canvas.row_of_panels(len(names), (0.5 + 4 * len(names), 3.9), across=1)
    styles, handles = style.looks(frame.method.unique()), {}
    for ax, name in zip(axes, names, strict=True):
        for (method, _), trial in frame.groupby(["method", "trial"], sort=False):
            _, colour, line = styles[str(method)]
            (handles[method],) = ax.plot(trial.step, trial[name], color=colour, linestyle=line, linewidth=1, alpha=0.8)
        sizes = frame[name].abs()
        early = sizes.groupby([frame.method, frame.trial]).first().median()
        if name == "loss" and sizes.min() > 0:
            ax.set_yscale("log")
        elif sizes.max() > EXPLOSION * max(early, 1):
            ax.set_yscale("symlog")
        count_along(ax, "step", intervals=3)
        ax.set_ylabel(canvas.wrapped(DIAGNOSTICS[name], 20 if canvas.printed_width.get() else 80))
    note = "a line for each trial: means over the updates between evaluations"
    canvas.lower_legend(figure, list(handles.values()), [look.label for look in styles.values()], note)
    canvas.figure_title(figure, heading, style)
    return figure


def method_rows(ax: Axes, styles: dict[str, Look]) -> None:
    """Make the vertical axis a list of the methods, from the top down."""
    ax.set_yticks(range(len(styles)), [look.label for look in styles.values()])
    ax.set(ylim=(len(styles) - 0.5, -0.5), ylabel="")
    canvas.make_room(ax, 3)  # with few rows, the labels would leave the axes none


def aggregate(summary: pd.DataFrame, baseline: str, phase: str, heading: str, style: Style) -> Figure:
    """A row for each method of a frame like `Aggregate.summary()`, with a panel for each statistic."""
    styles = style.looks(summary.index)
    figure, axes = panels(1, 2, (8, 1.9 + 0.28 * len(summary)), sharey=True)
    for ax, name in zip(axes, ("iqm", "improvement"), strict=True):
        for row, (method, look) in enumerate(styles.items()):
            estimate, low, high = summary.loc[method, [name, f"{name}_low", f"{name}_high"]]
            ax.plot([low, high], [row, row], color=look.colour, linewidth=5, alpha=0.45, solid_capstyle="butt")
            ax.plot(estimate, row, "o", color=look.colour, markersize=4)
        ax.locator_params(axis="x", nbins=2 if canvas.inches_across(ax) < canvas.NARROW else 5, min_n_ticks=3)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    for ax, level in zip(axes, (summary.iqm[baseline], 0.5), strict=True):
        ax.axvline(level, color="0.4", linestyle=":", linewidth=1, zorder=1)
    method_rows(axes[0], styles)
    axes[1].set_xlim(-0.05, 1.05)
    room = canvas.characters(0.33 * canvas.inches_across(figure))
    axes[0].set_xlabel(canvas.wrapped("interquartile mean", room))
    axes[1].set_xlabel(canvas.wrapped("probability of improvement", room))
    note = (
        f"Higher is better. Bars: 95% intervals. Dotted: {style.label(baseline)}."
        f"\nA problem's worst {phase} score is 0, and its best is 1."
    )
    figure.supxlabel(canvas.wrapped(note, canvas.characters(1.2 * canvas.inches_across(figure)), style), size="small")
    canvas.figure_title(figure, heading, style)
    return figure
