"""Figures, tables and results as files. A user's label stays text in each format."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd

from rso.parameters import flag
from rso.results.aggregate import Aggregate
from rso.results.formats import readable, readable_aggregate
from rso.results.runs import Runs
from rso.results.style import LOOKS, TRUETYPE, Style, given_for, label
from rso.store.paths import located

FORMULA = r"^([=+\-@\t\r])"
ARROWS = {"↑": 1, "↓": -1}
LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "…": r"\dots{}",
        "▲": r"$\triangle$",
        "▼": r"$\bigtriangledown$",
    }
    | {"α": r"$\alpha$", "β": r"$\beta$", "γ": r"$\gamma$", "ε": r"$\epsilon$", "σ": r"$\sigma$", "π": r"$\pi$"}
)


def escaped(text: Any, math: bool = False) -> str:
    """Text for LaTeX. With `math`, what stands between two dollars is left as it is."""
    if pd.isna(text):
        return ""
    parts = re.split(r"(\$[^$]+\$)", str(text)) if math else [str(text)]
    return "".join(part if place % 2 else part.translate(LATEX) for place, part in enumerate(parts))


def best_cells(frame: pd.DataFrame) -> np.ndarray:
    """In each column whose heading ends in an arrow, the cells that start with the best number, as it is shown."""
    signs = [ARROWS.get(str(heading)[-1:]) for heading in frame.columns]
    if not any(signs):
        raise ValueError("to bold the best of a column, end its heading with ↑ if more is better, or ↓ if less is")
    best = np.zeros(frame.shape, bool)
    for place, sign in enumerate(signs):
        if sign:
            texts = frame.iloc[:, place].astype(str).str.replace("−", "-").str.replace(",", "")
            merit = sign * pd.to_numeric(texts.str.split().str[0], errors="coerce")
            best[:, place] = merit == merit.max()
    return best


def latex(frame: pd.DataFrame, caption: str, bold: bool = False, math: bool = False, ref: str | None = None) -> str:
    """A table for the booktabs package. Its index becomes the first columns."""
    flat, levels = frame.reset_index(), frame.index.nlevels
    cells = [[escaped(cell, math) for cell in row] for row in [flat.columns, *flat.to_numpy()]]
    if bold:
        caption = f"{caption} The best in each column is bold.".strip()
        for row, column in np.argwhere(best_cells(frame)):
            cells[1 + row][levels + column] = rf"{{\bfseries\boldmath {cells[1 + row][levels + column]}}}"
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    lines = [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{escaped(caption, math)}}}"]
    if ref:
        if not re.fullmatch(r"[\w:.-]+", ref, re.ASCII):
            raise ValueError(f"ref must be of letters, digits and : . _ -, as in 'tab:scores', not {ref!r}")
        lines.append(rf"\label{{{ref}}}")
    lines += [rf"\begin{{tabular}}{{{'l' * levels + 'r' * frame.shape[1]}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def summary_table(results: Runs | Aggregate, style: Style, arrows: bool) -> tuple[pd.DataFrame, str, pd.DataFrame]:
    """The summary of some results as it is shown, its caption, and its numbers."""
    summary = results.summary()
    if isinstance(results, Aggregate):
        caption = (
            f"{results.heading}. The interquartile mean (IQM) of {results.phase} scores, which run from 0 for a "
            f"problem's worst trial to 1 for its best, and the probability of improvement on "
            f"{style.label(results.baseline)}, with 95% intervals."
        )
        return readable_aggregate(summary), caption, summary.reset_index()
    shown, arrow = readable(summary), "↓" if results.about.lower_is_better else "↑"
    if arrows:
        shown = shown.rename(columns={phase: f"{phase} {arrow}" for phase in ("train", "test")})
    return shown, f"{results.heading}. Means over trials, with 95% intervals.", summary.reset_index()


def csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.replace(FORMULA, r"'\1", regex=True)
    safe = safe.rename(columns=lambda name: re.sub(FORMULA, r"'\1", name) if isinstance(name, str) else name)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


class Output:
    """A folder with `figures/`, `tables/` and `results/`."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = located(folder)

    def path(self, kind: str, name: str) -> Path:
        (self.folder / kind).mkdir(parents=True, exist_ok=True)
        return self.folder / kind / name

    def figure(self, name: str, drawing: Any) -> None:
        """Save a Figure, or the one that holds an Axes, as PNG and PDF."""
        drawing.figure.savefig(self.path("figures", f"{name}.png"), dpi=130)
        with matplotlib.rc_context(TRUETYPE):
            drawing.figure.savefig(self.path("figures", f"{name}.pdf"), metadata={"CreationDate": None})

    def table(
        self,
        name: str,
        shown: pd.DataFrame | Runs | Aggregate,
        caption: str = "",
        data: pd.DataFrame | None = None,
        *,
        labels: Mapping[Any, str] | None = None,
        bold: bool = False,
        math: bool = False,
        ref: str | None = None,
    ) -> pd.DataFrame:
        """Save `shown` as LaTeX and the numbers behind it, `data`, as CSV. Returns `shown`.

        `Runs` and an `Aggregate` give all three. docs/presenting.md explains the keywords.
        """
        style, bold = Style(labels, math=math), flag("bold", bold)
        if not isinstance(shown, pd.DataFrame):
            shown, usual_caption, data = summary_table(shown, style, arrows=bold)
            caption = caption or usual_caption
        numbers = shown.reset_index() if data is None else data
        if labels:
            methods = {label(method): method for method in LOOKS}  # a row may go by its method's usual label
            shown = shown.rename(index=lambda row: given_for(methods.get(row, str(row)), style.labels) or row)
        text = latex(shown, caption, bold, style.math, ref)
        self.path("tables", f"{name}.tex").write_text(text, encoding="utf-8")
        self.path("tables", f"{name}.csv").write_text(csv(numbers), encoding="utf-8")
        return shown

    def numbers(self, name: str, frame: pd.DataFrame) -> None:
        self.path("results", f"{name}.csv").write_text(csv(frame), encoding="utf-8")

    def results(self, name: str, runs: Runs) -> None:
        self.numbers(f"{name}-scores", runs.scores.assign(budget=runs.budget))
        self.numbers(f"{name}-curves", runs.curves.assign(budget=runs.budget))
