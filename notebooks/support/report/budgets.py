"""The size of each experiment in its paper, and in our runs."""

import re

import pandas as pd

from rso.deep.settings import GAMES, PAPER_SIZES, TASKS
from rso.results.budget import Budget
from support.report.sources import Notebooks, numbers
from support.studies import title

#: The first paper's text gives its trials, and the axes of its figures give the episodes.
LU = {
    "mountain_car": "50 trials × 10,000 episodes",
    "cart_pole": "50 trials; it doesn't give the episodes",
    "acrobot": "50 trials × 100,000 episodes",
    "lunar_lander": "50 trials × 12,000 episodes",
}
MAZE = "2,000 trials × 500,000 steps"
MUJOCO = PAPER_SIZES[f"{TASKS[0]}-v5"]
ATARI_STEPS = PAPER_SIZES[f"{GAMES[0]}NoFrameskip-v4"]["steps"]
DEEP_TABLES = {"mujoco": "tables/shani-table2.csv", "atari": "tables/shani-table1.csv"}


def size(budget: str) -> Budget:
    """From the words in a `budget` column."""
    trials, length, unit = re.findall(r"([\d,]+) trials? × ([\d,]+) (\w+)", budget)[0]
    return Budget(int(trials.replace(",", "")), int(length.replace(",", "")), unit)


def deep_runs(notebooks: Notebooks, notebook: str) -> dict[Budget, list[str]]:
    """The tasks that have runs of each size, the longest runs first."""
    table, tasks = numbers(notebooks, DEEP_TABLES[notebook]), dict[Budget, list[str]]()
    if table is not None:
        for task, budget in table.groupby("task").budget.first().items():
            tasks.setdefault(size(budget), []).append(task)
    return dict(sorted(tasks.items(), key=lambda item: (-item[0].length, -item[0].trials)))


def _frame(rows: dict[str, tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="experiment"), ["the paper", "ours"])


def first_paper(notebooks: Notebooks) -> pd.DataFrame:
    table = numbers(notebooks, "tables/lu-table1.csv")
    ours = {} if table is None else table.groupby("problem").budget.first().map(lambda words: size(words).extent)
    return _frame({title(problem): (paper, ours.get(problem, "not run")) for problem, paper in LU.items()})


def second_paper(notebooks: Notebooks) -> pd.DataFrame:
    curves = numbers(notebooks, "results/cliff_walking-curves.csv")
    rows = {"the maze": (MAZE, "not run" if curves is None else size(curves.budget[0]).extent)}
    for ours, tasks in deep_runs(notebooks, "mujoco").items():
        rows[f"MuJoCo: {', '.join(tasks)}"] = Budget(MUJOCO["trials"], MUJOCO["steps"], "steps").extent, ours.extent
    said = " ".join(notebooks["atari"].sentences) if "atari" in notebooks else ""
    cut = re.search(r"games are cut after [^.]*steps", said)
    for ours, games in deep_runs(notebooks, "atari").items():
        paper = f"{ATARI_STEPS:,} steps; it doesn't give the trials"
        rows[f"Atari: {', '.join(games)}"] = paper, f"{ours.extent}; {cut[0]}" if cut else ours.extent
    return _frame(rows)
