"""Empty figures, their titles and their legends, at the size of a screen or of a printed column."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib.figure
import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from rso.parameters import number
from rso.results.style import TRUETYPE, Style

#: A figure of fewer inches across has no room for a legend at its side, or for a long row of panels.
NARROW = 5
#: A printed figure's height, as a share of its height on a screen, for each point of its font's size.
HEIGHT_PER_POINT = 0.07
#: The mean width of a character, as a share of the font's size.
CHARACTER = 0.56

printed_width: ContextVar[float | None] = ContextVar("printed_width", default=None)


class Figure(matplotlib.figure.Figure):
    """It embeds TrueType fonts, whoever saves it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with plt.rc_context(TRUETYPE):
            super().savefig(*arguments, **options)


@contextmanager
def printed(width: float = 3.25, font_size: float = 8) -> Iterator[None]:
    """Figures that are drawn within this are `width` inches wide, with text of `font_size` points or a little less."""
    width, font_size = number("width in inches", width, 2, 20), number("font_size in points", font_size, 4, 40)
    smaller = dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), font_size - 1)
    settings: Any = smaller | {"font.size": font_size, "xtick.major.pad": 1.5, "ytick.major.pad": 1.5}
    token = printed_width.set(width)
    try:
        with plt.rc_context(settings):
            yield
    finally:
        printed_width.reset(token)


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.2), **options: Any) -> tuple[Figure, Any]:
    """`size` is in inches, on a screen."""
    if width := printed_width.get():
        size = width, size[1] * HEIGHT_PER_POINT * plt.rcParams["font.size"]
    with sns.axes_style("whitegrid", {"grid.color": "0.92"}):
        made: Any = plt.subplots(rows, columns, figsize=size, layout="constrained", FigureClass=Figure, **options)
    return made[0], made[1]


def row_of_panels(count: int, size: tuple[float, float], across: int, **options: Any) -> tuple[Figure, list[Axes]]:
    """Panels side by side. A narrow column takes only `across` of them, and the others go below."""
    columns = min(count, across) if (printed_width.get() or NARROW) < NARROW else count
    rows = math.ceil(count / columns)
    # Further rows need no room for the title and the legend.
    figure, axes = panels(rows, columns, (size[0], size[1] * (0.25 + 0.75 * rows)), squeeze=False, **options)
    for ax in axes.flat[count:]:
        ax.remove()
    return figure, list(axes.flat[:count])


def inches_across(drawing: Any) -> float:
    """Of a figure, or of the one that holds an Axes."""
    return float(drawing.get_figure(root=True).get_figwidth())


def make_room(ax: Axes, lines: float) -> None:
    """Make a printed figure taller by some lines of text."""
    if printed_width.get() and (figure := ax.get_figure(root=True)):
        figure.set_figheight(figure.get_figheight() + 1.2 * lines * plt.rcParams["font.size"] / 72)


def characters(inches: float) -> int:
    """About how many fit in a line."""
    return int(72 * inches / (CHARACTER * plt.rcParams["font.size"]))


def wrapped(title: str, width: int = 80, style: Style | None = None) -> str:
    """A title in lines of at most `width` characters, for matplotlib. A formula stays on one line."""
    style, lines = style or Style(), list[str]()
    for paragraph in title.splitlines():
        lines.append("")
        for word in re.findall(r"(?:\$[^$]*\$|\S)+" if style.math else r"\S+", paragraph):
            if lines[-1] and len(lines[-1]) + 1 + len(word) > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    return style.text("\n".join(lines))


def axes_title(ax: Axes, heading: str, style: Style, width: int = 80, indent: float = 0.7) -> None:
    """`indent` is about the inches that the labels take to the left of the axes."""
    width = min(width, characters(inches_across(ax) - indent))
    ax.set_title(wrapped(style.title(heading), width, style), fontsize="medium", loc="left")


def figure_title(figure: matplotlib.figure.Figure, heading: str, style: Style) -> None:
    if title := style.title(heading):
        figure.suptitle(wrapped(title, min(80, characters(inches_across(figure))), style), fontsize="medium")


def legend_columns(drawing: Any, labels: Sequence[str]) -> int:
    """As many as fit across the figure. A line's sample takes about the room of four characters."""
    lengths, room = [len(label) + 4 for label in labels], characters(inches_across(drawing))
    if sum(lengths) <= room:
        return len(labels)
    return max(1, room // max(lengths))


def lower_legend(
    figure: matplotlib.figure.Figure, handles: Sequence[Any], labels: Sequence[str], title: str | None = None
) -> None:
    options: Any = {"loc": "outside lower center", "ncols": legend_columns(figure, labels), "frameon": False}
    figure.legend(handles, labels, title=title and wrapped(title, characters(inches_across(figure))), **options)


def side_legend(ax: Axes, handles: Sequence[Any], title: str) -> None:
    """To the right of the axes. In a narrow figure it goes below them, and a printed one grows to hold it."""
    labels, figure = [handle.get_label() for handle in handles], ax.get_figure(root=True)
    assert figure is not None
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    if inches_across(ax) < NARROW:
        line, columns = plt.rcParams["font.size"] / 72, legend_columns(ax, labels)
        under_labels = ax.transAxes + ScaledTranslation(0, -3.4 * line, figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 0, "borderpad": 0.2}
        place |= {"bbox_transform": blended_transform_factory(figure.transFigure, under_labels)}
        place |= {"ncols": columns, "columnspacing": 1, "handletextpad": 0.5, "labelspacing": 0.3}
        make_room(ax, math.ceil(len(labels) / columns) + 1)
    ax.legend(handles, labels, title=title, title_fontsize="small", frameon=False, **place)
