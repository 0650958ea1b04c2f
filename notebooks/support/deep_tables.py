"""Tables and curves over several tasks, for the notebooks on the deep agents."""

import pandas as pd
from matplotlib.figure import Figure

from rso.results import canvas, drawing, stats
from rso.results.aggregate import across_problems
from rso.results.formats import plus_minus, readable_aggregate
from rso.results.style import label
from support.deep_scores import PHASES, Experiments, Pool, budget, by_trial, is_current, short


def size(task: str, experiments: Experiments) -> str:
    runs = experiments[task]
    return runs.size.extent if is_current(runs) else f"{runs.size.extent}, earlier protocol"


def score_rows(experiments: Experiments, measure: str) -> pd.DataFrame:
    """Best and final scores by task, phase and method, and each agent's paired gain over the baseline by `measure`."""
    rows, differences = {}, {}
    for task, runs in experiments.items():
        diverged = runs.scores.groupby("method").diverged.sum()
        for phase in PHASES:
            scores = {name: by_trial(runs, name, phase) for name in ("best", "final")}
            for method in runs.methods:
                row = rows[task, phase, method] = {"task": short(task), "phase": phase, "method": method}
                row.update(size=size(task, experiments), budget=budget(runs), diverged=diverged[method])
                for name, frame in scores.items():
                    row.update(
                        zip((name, f"{name}_low", f"{name}_high"), stats.mean_interval(frame[method]), strict=True)
                    )
                gains = scores[measure][method] - scores[measure]["baseline"]
                if method not in ("baseline", "random") and gains.notna().all():
                    differences[task, phase, method] = gains
    corrected = stats.paired_differences(dict(enumerate(differences.values()))).to_dict("records")
    for key, gain in zip(differences, corrected, strict=True):
        rows[key].update(gain)
    columns = [*dict.fromkeys([*next(iter(rows.values())), "difference", "difference_low", "difference_high", "p"])]
    return pd.DataFrame(list(rows.values()), columns=columns).assign(measure=measure)


def beside_paper(experiments: Experiments, paper: pd.DataFrame, measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Our scores and gains by one measure beside the published scores, for the eye and as numbers."""
    published = paper.rename(columns={"score": "published"})
    published["published_high"] = published.published + published.pop("plus_minus")
    data = score_rows(experiments, measure).merge(published, how="left")

    def cells(column: str) -> list[str]:
        pairs = data[[column, f"{column}_high"]].to_numpy(float)
        return [plus_minus(mean, high, 0 if abs(mean) >= 100 else 1) for mean, high in pairs]

    columns = {
        "published, full budget": cells("published"),
        f"ours, {measure}": cells(measure),
        f"gain, {measure}": cells("difference"),
        "ours, final": cells("final"),
        "diverged": data.diverged.tolist(),
    }
    index = pd.MultiIndex.from_frame(data[["task", "size", "phase"]].assign(method=data.method.map(label)))
    return pd.DataFrame(columns, index), data.drop(columns="size")


def curves(experiments: Experiments) -> Figure:
    """A row for each task: training on the left and tests on the right."""
    height = 0.9 + 2.2 * len(experiments)
    figure, axes = canvas.panels(len(experiments), 2, (11, height), squeeze=False, sharey="row")
    for row, (task, runs) in zip(axes, experiments.items(), strict=True):
        for ax, frame, phase in zip(row, (runs.curves, runs.test_curves), PHASES.values(), strict=True):
            lines = drawing.bands(ax, frame, "step")
            ax.set_title(f"{short(task)}, {phase}: {size(task, experiments)}", fontsize="small", loc="left")
        row[0].set_ylabel("return (higher is better)")
    note = "bands: 95% interval over trials, where there are several"
    if reduced := [short(task) for task, runs in experiments.items() if runs.size.reduced]:
        note += f". REDUCED BUDGET: {', '.join(reduced)}"
    figure.legend(handles=lines, title=note, loc="outside lower center", ncols=len(lines), frameon=False)
    return figure


def costs(experiments: Experiments) -> pd.DataFrame:
    """CPU milliseconds for each training step, simulator included, by task and agent."""
    rows = {
        short(task): 1_000 * runs.scores.groupby("method", sort=False).seconds.mean() / runs.size.length
        for task, runs in experiments.items()
    }
    return pd.DataFrame(rows).T.drop(columns="random").rename_axis(index="task", columns=None)


def across_tasks(pool: Pool) -> pd.DataFrame:
    """Each agent's interquartile mean, and its chance to beat the baseline, with their intervals."""
    rows = {}
    for phase, phase_name in PHASES.items():
        for method, cells in readable_aggregate(across_problems(pool.by_task(phase), "baseline")).iterrows():
            rows[phase_name, method] = cells.tolist()
    columns = [f"interquartile mean, {pool.measure}", f"P(beats the baseline), {pool.measure}"]
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["phase", "method"]), columns)
