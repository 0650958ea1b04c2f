"""What the studies beyond the papers share: their sizes, and comparisons over the four problems."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rso import plots
from rso.notebook import with_interval
from rso.parameters import choice, parse, several, whole
from rso.results import stats
from rso.results.runs import Runs
from rso.tabular.presets import PAPER_TRIALS, PRESETS

#: The paper's size where that is cheap.
SIZES = {
    "mountain_car": {"trials": 50, "episodes": 10_000},
    "cart_pole": {"trials": 50, "episodes": 3_000},
    "acrobot": {"trials": 10, "episodes": 30_000},
    "lunar_lander": {"trials": 30, "episodes": 4_000},
}


def sizes(problems: Any, table: Mapping[str, dict[str, int]] = SIZES, **given: Any) -> dict[str, dict[str, Any]]:
    """The trials and episodes of each problem. A notebook's parameter of None leaves a problem its own."""
    changes = {name: whole(name, value) for name, value in given.items() if parse(value) is not None}
    return {name: table[name] | changes for name in (choice("problem", item, table) for item in several(problems))}


def title(problem: str) -> str:
    return PRESETS[problem].title


def budget(sizes: Mapping[str, dict[str, Any]]) -> str:
    def described(problem: str, trials: int, episodes: int, test_episodes: int, **_: Any) -> str:
        preset = PRESETS[problem]
        reduced = (
            trials < PAPER_TRIALS
            or episodes < preset.protocol.episodes
            or test_episodes < preset.protocol.test_episodes
        )
        notes = ", REDUCED BUDGET" * reduced + ", assumed protocol" * preset.assumed
        return f"{preset.title} {trials:,} trials × {episodes:,} episodes{notes}"

    return "; ".join(described(problem, **size) for problem, size in sizes.items())


def tested(runs: Runs) -> dict[str, np.ndarray]:
    """Each method's test scores by trial, with the sign that makes more better."""
    sign = -1 if runs.about["lower_is_better"] else 1
    return {str(name): sign * group.to_numpy() for name, group in runs.scores.groupby("method", sort=False).test}


def gains(differences: dict[Any, Any]) -> pd.DataFrame:
    """`stats.paired_differences`, with `clear`: 1 for a clear gain, −1 for a clear loss, or 0; and as `text`."""
    table = stats.paired_differences(differences)
    clear = np.sign(table.difference).where(table.p < 0.05, 0).astype(int)
    return table.assign(clear=clear, text=with_interval(table, "difference") + clear.map({1: " ▲", -1: " ▼", 0: ""}))


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame({title(problem): table.text for problem, table in tables.items()})


def four_panels(items: Mapping[str, Any], draw: Callable[[Any, Axes], Any], heading: str) -> Figure:
    """A panel for each problem, drawn by `draw(item, ax)`."""
    rows = -(-len(items) // 2)
    figure, axes = plots.panels(rows, min(2, len(items)), (6.6 * min(2, len(items)), 0.4 + 3.7 * rows), squeeze=False)
    for item, ax in zip(items.values(), axes.flat, strict=False):
        draw(item, ax)
    figure.suptitle(heading)
    return figure
