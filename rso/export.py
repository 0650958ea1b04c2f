"""Figures, tables and results as files. A user's label stays text in each format."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from rso.results.formats import readable
from rso.results.runs import Runs
from rso.store.paths import located

FORMULA = r"^([=+\-@\t\r])"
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


def latex(frame: pd.DataFrame, caption: str) -> str:
    """A table for the booktabs package. Its index becomes the first columns."""
    flat = frame.reset_index()
    rows = [flat.columns, *flat.to_numpy()]
    head, *body = (
        " & ".join(("" if pd.isna(cell) else str(cell)).translate(LATEX) for cell in row) + r" \\" for row in rows
    )
    columns = "l" * frame.index.nlevels + "r" * frame.shape[1]
    lines = [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption.translate(LATEX)}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])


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
        drawing.figure.savefig(self.path("figures", f"{name}.pdf"), metadata={"CreationDate": None})

    def table(
        self, name: str, shown: pd.DataFrame | Runs, caption: str = "", data: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Save `shown` as LaTeX and the numbers behind it, `data`, as CSV. `Runs` give all three. Returns `shown`."""
        if isinstance(shown, Runs):
            caption = caption or f"{shown.heading}. Means over trials, with 95% intervals."
            shown, data = readable(shown.summary()), shown.summary().reset_index()
        numbers = shown.reset_index() if data is None else data
        self.path("tables", f"{name}.tex").write_text(latex(shown, caption), encoding="utf-8")
        self.path("tables", f"{name}.csv").write_text(csv(numbers), encoding="utf-8")
        return shown

    def numbers(self, name: str, frame: pd.DataFrame) -> None:
        self.path("results", f"{name}.csv").write_text(csv(frame), encoding="utf-8")

    def results(self, name: str, runs: Runs) -> None:
        self.numbers(f"{name}-scores", runs.scores.assign(budget=runs.budget))
        self.numbers(f"{name}-curves", runs.curves.assign(budget=runs.budget))
