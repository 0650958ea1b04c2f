"""The rules that turn results into verdicts on a paper's claims. docs/report.md states them.

Each rule gives a frame with a row for each claim, and the columns `published`, `ours` and `verdict`.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rso.results import stats

REPRODUCED, CONTRADICTED, INCONCLUSIVE = "reproduced", "contradicted", "inconclusive"
NOT_TESTED = "not tested at this budget"
#: A published number is met within this share of it. A difference within the next share of a score is none.
TOLERANCE, NEGLIGIBLE = 0.05, 0.01


def _frame(rows: Mapping[str, tuple[str, str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="claim"), ["published", "ours", "verdict"])


def _interval(mean: float, low: float, high: float, count: int, sign: str = "") -> str:
    digits = 3 if max(abs(mean), high - low) < 1 else 1 if abs(mean) < 1_000 else 0
    ends = "" if np.isnan(low) else f" ({low:{sign},.{digits}f} to {high:{sign},.{digits}f})"
    return f"{mean:{sign},.{digits}f}{ends}, n = {count:,}".replace("-", "−")


def numbers(claims: Mapping[str, tuple[Any, float, float]]) -> pd.DataFrame:
    """Published numbers. A claim holds our scores by trial, the number, and the half-width of its own interval."""
    misses = stats.paired_differences({name: np.asarray(ours) - value for name, (ours, value, _) in claims.items()})
    rows = {}
    for (name, (ours, value, error)), (mean, low, high, _) in zip(claims.items(), misses.to_numpy(), strict=True):
        band = max(TOLERANCE * abs(value), error)
        inside, outside = -band <= low and high <= band, low > band or high < -band
        verdict = REPRODUCED if inside else CONTRADICTED if outside else INCONCLUSIVE
        published = f"{value:,g} ± {error:,.{1 if error % 1 else 0}f}".replace("-", "−")
        rows[name] = published, _interval(value + mean, value + low, value + high, len(ours)), verdict
    return _frame(rows)


def comparisons(claims: Mapping[str, Any], sign: int = 1, denied: Collection[str] = ()) -> pd.DataFrame:
    """Claims that A beats B, each a pair of their scores by trial. `sign` is −1 if less is better.

    A dict of such pairs must all hold, and the weakest is shown. The paper says the opposite of a claim in `denied`.
    """
    parts = {
        (name, part): pair
        for name, claim in claims.items()
        for part, pair in (claim if isinstance(claim, dict) else {"": claim}).items()
    }
    gains = stats.paired_differences({key: sign * (np.asarray(a) - np.asarray(b)) for key, (a, b) in parts.items()})
    order, found = [CONTRADICTED, INCONCLUSIVE, REPRODUCED], dict[str, list[tuple[int, float, str]]]()
    for ((name, part), (_, b)), (mean, low, high, _) in zip(parts.items(), gains.to_numpy(), strict=True):
        margin = NEGLIGIBLE * abs(np.mean(b))
        verdict = (
            REPRODUCED if low > 0 else CONTRADICTED if high < 0 or -margin <= low <= high <= margin else INCONCLUSIVE
        )
        text = f"gain {_interval(mean, low, high, len(b), '+')}" + f", {part}" * bool(part)
        found.setdefault(name, []).append((order.index(verdict), mean, text))
    weakest = {name: min(options) for name, options in found.items()}
    return _frame({name: ("", text, order[2 - k if name in denied else k]) for name, (k, _, text) in weakest.items()})


def cases(claims: Mapping[str, Any]) -> pd.DataFrame:
    """Theorems, and other exact statements. A claim holds whether it was true in each case that was tried."""
    rows = {}
    for name, holds in claims.items():
        count, tried = np.count_nonzero(holds), np.size(holds)
        text = f"holds in {count:,} of {tried:,} case{'s' * (tried > 1)}"
        rows[name] = "", text, INCONCLUSIVE if not tried else REPRODUCED if count == tried else CONTRADICTED
    return _frame(rows)


def at_budget(claims: pd.DataFrame, reduced: Any, exact: Any = False) -> pd.DataFrame:
    """A run below the paper's size settles nothing, though an `exact` counter-example stands at any size.

    Both flags hold for all claims, or are arrays with one for each.
    """
    stands = (claims.verdict == CONTRADICTED) & exact | np.logical_not(reduced)
    return claims.assign(verdict=claims.verdict.where(stands, NOT_TESTED))


def among_protocols(claims: pd.DataFrame, candidates: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A protocol that was chosen for its match can't confirm one. `candidates` has the claims under all of them."""
    counts = pd.concat([frame.verdict == REPRODUCED for frame in candidates], axis=1).sum(axis=1)[claims.index]
    shares = counts.map(lambda count: f"holds under {count} of {len(candidates)} protocols")
    confirms = claims.verdict == REPRODUCED
    ours = claims.ours + "; assumed protocol" + ("; " + shares).where(~confirms, "")
    return claims.assign(ours=ours, verdict=claims.verdict.where(~confirms, shares))
