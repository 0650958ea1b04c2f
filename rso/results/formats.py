"""Numbers, intervals and tables for the eye."""

import html

import numpy as np
import pandas as pd

from rso.results.style import label


def decimal(value: float, digits: int = 1, signed: bool = False) -> str:
    """A number with a real minus sign, or nothing for NaN."""
    return "" if np.isnan(value) else f"{value:{'+' if signed else ''},.{digits}f}".replace("-", "−")


def plus_minus(mean: float, high: float, digits: int = 1) -> str:
    """A mean and the half-width of its interval, if it has one."""
    half = decimal(high - mean, digits)
    return f"{decimal(mean, digits)} ± {half}" if half else decimal(mean, digits)


def interval(mean: float, low: float, high: float, digits: int = 1, signed: bool = False) -> str:
    """An estimate and the ends of its interval, if it has one."""
    mean_text, low_text, high_text = (decimal(value, digits, signed) for value in (mean, low, high))
    return f"{mean_text} ({low_text} to {high_text})" if low_text else mean_text


def with_interval(frame: pd.DataFrame, column: str, digits: int = 1) -> pd.Series:
    """`plus_minus` for a column that has a `_high` one beside it."""
    return frame.apply(lambda row: plus_minus(row[column], row[f"{column}_high"], digits), axis=1)


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """A frame like `Runs.summary()`, as text."""
    table = pd.DataFrame({column: with_interval(summary, column) for column in ("train", "test", "difference")})
    if "published_test" in summary:
        table.insert(2, "published test", summary.published_test.map(decimal))
    table["p (Holm)"] = ["" if np.isnan(p) else f"{p:.2g}" for p in summary.p]
    table["P(improvement)"] = [decimal(chance, 2) for chance in summary.improvement]
    return table.assign(diverged=summary.diverged).rename(index=label)


def readable_aggregate(summary: pd.DataFrame) -> pd.DataFrame:
    """A frame like `Aggregate.summary()`, as text."""
    names = {"iqm": "IQM ↑", "improvement": "P(improvement) ↑"}
    columns = {
        heading: [
            interval(mean, low, high, 2)
            for mean, low, high in summary[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
        for name, heading in names.items()
    }
    return pd.DataFrame(columns, summary.index).rename(index=label)


def as_html(table: pd.DataFrame, caption: str) -> str:
    """A label with dollars stays text."""
    with pd.option_context("display.html.use_mathjax", False):
        return f'<div class="mathjax_ignore tex2jax_ignore"><p>{html.escape(caption)}</p>{table.to_html()}</div>'
