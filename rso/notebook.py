"""What the notebooks share: sentences and tables that are computed from results."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display

from rso.methods import PAPER_METHODS, resolve
from rso.results import budget, formats, published
from rso.results.formats import decimal, with_interval
from rso.results.runs import Runs
from rso.results.stats import SIGNIFICANCE
from rso.results.style import label

RSOS = PAPER_METHODS[2:]
#: What a caption says of the places that its table marks.
MARKS = {
    frozenset({"best"}): "P1 marks the methods that the paper's text calls best.",
    frozenset({"next"}): "P2 marks the methods that the paper's text puts next to the best.",
    frozenset(
        {"best", "next"}
    ): "P1 marks the methods that the paper's text calls best, and P2 those that it puts next.",
}


def say(*sentences: str) -> None:
    display(Markdown(" ".join(sentences)))


def answer_here() -> Callable[..., None]:
    """A place at the top of a notebook, and a function like `say` that fills it once the answer is known."""
    place = display(Markdown("The answer appears here when the last cell has run."), display_id=True)
    return lambda *sentences: place.update(Markdown(" ".join(sentences)))


def state(*claims: pd.DataFrame) -> None:
    """Show verdicts, and keep them in the output for the report.

    Beside a rule's columns each frame has `topic`, `where` the paper makes the claim, and a `link`: the start of a
    heading in this notebook, or "notebook#heading".
    """
    table = pd.concat(claims).fillna("").reset_index()
    shown = table.set_index("claim").filter(["verdict", "ours", "repaired"]).rename(columns={"ours": "evidence"})
    if "repaired" in shown:
        shown = shown.rename(columns={"verdict": "as stated", "repaired": "as repaired"})
    html = formats.as_html(shown, "The claims and their verdicts")
    display(HTML(html), metadata={"claims": table.to_dict("records")})


def named(method: str) -> str:
    """A method's label for `say`, where a user's must not be read as Markdown, HTML or mathematics."""
    return re.sub(r"[\\`*_\]<>&|~$]", lambda match: f"<span>&#{ord(match[0])};</span>", label(method))


def explain(runs: Runs) -> str:
    """`runs.summary()` in sentences for `say`: each method's score, and how it stands to the first method's."""
    summary, phase, first = runs.summary(), runs.phase(), runs.methods[0]
    digits = 1 if summary[phase].abs().max() >= 10 else 3
    better = "lower" if runs.about.lower_is_better else "higher"
    when = "in the test" if phase == "test" else "in training"
    lines = [f"{named(runs.heading)}. The score is the {runs.about.unit} {when}, and {better} is better.", ""]
    for method, row in summary.to_dict("index").items():
        p, line = row["p"], f"- **{named(str(method))}** scores {decimal(row[phase], digits)}"
        if method == first:
            line += "."
        elif np.isnan(p):
            line += f". One trial can't tell whether that differs from {named(first)}."
        elif p < SIGNIFICANCE:
            side = "better" if runs.about.sign * row["difference"] > 0 else "worse"
            line += f", which is clearly {side} than {named(first)} (p = {p:.2g})."
        else:
            line += f", which is not clearly different from {named(first)} (p = {p:.2g})."
        if row["diverged"]:
            line += f" Its values overflowed in {row['diverged']} of {row['n']} trials, which then played at random."
        lines.append(line)
    return "\n".join(lines)


def among(methods: Any, wanted: Sequence[str]) -> list[Any]:
    """Those of the notebook's `methods` that a figure shows, or all of them if it shows none."""
    chosen = resolve(methods)
    return [method for method in chosen if method.name in wanted] or chosen


def readable(runs: Runs, compare: str | None = None) -> pd.DataFrame:
    """`runs.summary()` for the eye."""
    return formats.readable(runs.summary(compare))


def score_table(experiments: Sequence[Runs], phase: str, paper: bool = True) -> tuple[pd.DataFrame, str, pd.DataFrame]:
    """A table of methods by problems, its caption, and its numbers. With `paper`, what it gives stands beside ours."""
    columns, frames = {}, []
    for runs in experiments:
        summary, problem, title = runs.summary(phase), runs.about.problem, runs.about.title
        values = summary.get("published_test", np.nan) if paper else np.nan
        places = published.places(problem, phase).drop(runs.with_own_settings, errors="ignore") if paper else np.nan
        frame = summary[["n", "diverged", phase, f"{phase}_low", f"{phase}_high"]]
        frame = frame.assign(published=values if phase == "test" else np.nan, published_place=places)
        frames.append(frame.assign(problem=problem, budget=runs.budget).reset_index())
        arrow = "↓" if runs.about.lower_is_better else "↑"
        marks = frame.published_place.map({"best": " (P1)", "next": " (P2)"}).fillna("").astype(str)
        columns[f"{title} {arrow}"] = with_interval(frame, phase) + marks
        if frame.published.notna().any():
            columns[f"{title}, published"] = frame.published.map(decimal)
    data = pd.concat(frames)
    sentences = [f"Mean {phase} score with its 95% interval over trials; the arrow points to better."]
    if marked := frozenset(data.published_place.dropna()):
        # The replication's tables are read together, so they share one key.
        sentences.append(MARKS[frozenset({"best", "next"}) if budget.comparing_with_papers else marked])
    sentences.append(f"{data.diverged.sum()} trials diverged.")
    caption = " ".join(sentences + [f"{runs.heading}." for runs in experiments])
    return pd.DataFrame(columns).rename(index=label), caption, data.set_index("problem").reset_index()
