"""Tables and curves over several tasks, for the notebooks on the deep agents."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rso import plots, verdicts
from rso.notebook import plus_minus
from rso.results import stats
from rso.results.runs import Runs
from rso.results.style import label

Experiments = Mapping[str, Runs]


def short(task: str) -> str:
    """A task's name in the paper's tables."""
    return task.partition("-")[0].removesuffix("NoFrameskip")


def size(runs: Runs) -> str:
    return runs.budget.partition(";")[0]


def digits(value: float) -> int:
    return 0 if abs(value) >= 100 else 1


def beside_paper(experiments: Experiments, paper: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Final and best scores by task, phase and method, for the eye and as numbers."""
    rows = []
    for task, runs in experiments.items():
        for phase in ("train", "test"):
            for method, scores in runs.scores.groupby("method", sort=False):
                row = {"task": short(task), "phase": phase, "method": method, "size": size(runs), "budget": runs.budget}
                for name, column in (("final", phase), ("best", f"best_{phase}")):
                    row |= zip((name, f"{name}_low", f"{name}_high"), stats.mean_interval(scores[column]), strict=True)
                rows.append(row | {"diverged": scores.diverged.sum()})
    data = pd.DataFrame(rows)
    columns = {"final": ("final", "final_high"), "best": ("best", "best_high")}
    if paper is not None:
        data = data.merge(paper.rename(columns={"score": "published", "plus_minus": "published_error"}), how="left")
        columns = {"published, full budget": ("published", "published_high")} | columns
        data["published_high"] = data.published + data.pop("published_error")
    shown = data.assign(method=data.method.map(lambda name: label(str(name)))).set_index(
        ["task", "size", "phase", "method"]
    )
    cells = {
        name: [plus_minus(mean, high, digits(mean)) for mean, high in shown[list(pair)].to_numpy()]
        for name, pair in columns.items()
    }
    return shown[[]].assign(**cells, diverged=shown.diverged), data.drop(columns="size")


def curves(experiments: Experiments) -> Figure:
    """A row for each task: training on the left and tests on the right."""
    figure, axes = plots.panels(len(experiments), 2, (11, 0.9 + 2.2 * len(experiments)), squeeze=False, sharey="row")
    for row, runs in zip(axes, experiments.values(), strict=True):
        for ax, frame, phase in zip(row, (runs.curves, runs.test_curves), ("training", "test"), strict=True):
            lines = plots.bands(ax, frame, "step")
            ax.set_title(f"{short(runs.about['title'])}, {phase}: {size(runs)}", fontsize="medium", loc="left")
        row[0].set_ylabel("return (higher is better)")
    note = "bands: 95% interval over trials, where there are several" + "; REDUCED BUDGET" * runs.reduced
    figure.legend(handles=lines, title=note, loc="outside lower center", ncols=len(lines), frameon=False)
    return figure


def costs(experiments: Experiments) -> pd.DataFrame:
    """CPU milliseconds for each training step, simulator included, by task and agent."""
    rows = {
        short(task): runs.scores.groupby("method", sort=False).seconds.mean() / runs.about["settings"]["steps"]
        for task, runs in experiments.items()
    }
    return 1_000 * pd.DataFrame(rows).T.drop(columns="random", errors="ignore").rename_axis(index="task", columns=None)


def across_tasks(experiments: Experiments, column: str, top: Mapping[str, float]) -> pd.DataFrame:
    """Each agent's interquartile mean, where random play is 0 and `top` is 1, and its chance to beat the baseline."""
    scores: dict[str, list[np.ndarray]] = {}
    for task, runs in experiments.items():
        own = {str(method): group[column].to_numpy() for method, group in runs.scores.groupby("method", sort=False)}
        floor = own.pop("random").mean()
        for method, values in own.items():
            scores.setdefault(method, []).append((values - floor) / (top[short(task)] - floor))
    rows = {}
    for method, values in scores.items():
        rows[method] = [*stats.stratified(stats.interquartile_mean, values), *[np.nan] * 3]
        if method != "baseline":
            rows[method][3:] = stats.stratified(stats.mean_improvement, values, scores["baseline"])
    names = [f"{name}{end}" for name in ("iqm", "improvement") for end in ("", "_low", "_high")]
    return pd.DataFrame.from_dict(rows, orient="index", columns=names)


def bracketed(phases: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """`across_tasks` for each phase, for the eye."""
    frame = pd.concat(phases, names=["phase", "method"]).rename(index=label)

    def cell(value: float, low: float, high: float) -> str:
        return "" if np.isnan(value) else f"{value:.2f}" + ("" if np.isnan(low) else f" ({low:.2f} to {high:.2f})")

    names = {"interquartile mean": "iqm", "P(beats the baseline)": "improvement"}
    cells = {title: [cell(*row) for row in frame.filter(like=name).to_numpy()] for title, name in names.items()}
    return pd.DataFrame(cells, frame.index)


def claims(experiments: Experiments, paper: pd.DataFrame, suite: str, table: str, prefix: str) -> pd.DataFrame:
    """Verdicts on a table of the paper: each number, and each lead that it shows and the text points to."""
    by_task = {short(task): runs for task, runs in experiments.items()}
    entries, numbers, leads = paper[paper.task.isin(by_task)].set_index(["task", "phase", "method"]), {}, {}
    for (task, phase, method), (score, error) in zip(entries.index, entries.to_numpy(), strict=True):
        scores = by_task[task].scores.pivot(index="trial", columns="method")
        place = f"{task}, {'training' if phase == 'train' else phase}"
        numbers[f"{place}: the score of {label(method)}"] = scores[prefix + phase, method], score, error
        rivals = {} if method == "baseline" else {"the baseline": (phase, "baseline")}
        rivals |= {"Expected": (phase, "expected")} if method == "surrogate" else {}
        rivals |= {"its training score": ("train", method)} if rivals and phase == "test" else {}
        for name, rival in rivals.items():
            if score > entries.score[task, *rival]:
                leads[f"{place}: {label(method)} beats {name}"] = scores[phase, method], scores[rival]
    found = pd.concat(
        [
            verdicts.comparisons(leads).assign(topic=f"{suite}: the leads of the conscious agents"),
            verdicts.numbers(numbers).assign(topic=f"{suite}: the scores"),
        ]
    )
    runs = [by_task[claim.partition(",")[0]] for claim in found.index]
    found["ours"] += [f"; {each.about['settings']['steps']:,} steps" for each in runs]
    reduced = np.array([each.reduced or bool(each.about["changed"]) for each in runs])
    return verdicts.at_budget(found, reduced).assign(where=f"Shani, {table}", link=table)
