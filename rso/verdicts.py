"""The rules that turn results into verdicts on a paper's claims. docs/report.md states them.

Each rule gives a frame with a row for each claim, and the columns `ours` (the evidence, in words) and `verdict`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.stats

from rso.results import formats, stats

REPRODUCED, CONTRADICTED, INCONCLUSIVE = "reproduced", "contradicted", "inconclusive"
MATCHED, NOT_MATCHED = "matched", "not matched"
HOLDS, COUNTER_EXAMPLE, MISPRINT = "holds", "counter-example", "misprint"
NOT_TESTED = "not tested at this budget"
#: A score within this share of a published one is close to it. That is detail, and decides no verdict.
TOLERANCE = 0.05
#: A difference within this share of a score is none.
NEGLIGIBLE = 0.01


def _frame(rows: Mapping[str, tuple[str, ...]], columns: Sequence[str] = ("ours", "verdict")) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="claim"), list(columns), dtype=str)


def _gain(mean: float, low: float, high: float, count: int) -> str:
    if max(abs(mean), high - low) < 1:
        digits = 3
    elif abs(mean) < 1_000:
        digits = 1
    else:
        digits = 0
    return f"gain {formats.interval(mean, low, high, digits, signed=True)}, n = {count:,}"


def _judge_gain(low: float, high: float, rival_score: float) -> str:
    margin = NEGLIGIBLE * abs(rival_score)
    if low > 0:
        return REPRODUCED
    if high < 0 or -margin <= low <= high <= margin:
        return CONTRADICTED
    return INCONCLUSIVE


def comparisons(claims: Mapping[str, Any], sign: int = 1, denied: Collection[str] = ()) -> pd.DataFrame:
    """Claims that A beats B, each a pair of their scores by trial. `sign` is −1 if less is better.

    A dict of such pairs must all hold, and the weakest is shown. The paper says the opposite of a claim in `denied`:
    that A beats B in none of its pairs.
    """
    parts = {
        (name, part): pair
        for name, claim in claims.items()
        for part, pair in (claim if isinstance(claim, dict) else {"": claim}).items()
    }
    gains = stats.paired_differences({key: sign * (np.asarray(a) - np.asarray(b)) for key, (a, b) in parts.items()})
    worst_first = [CONTRADICTED, INCONCLUSIVE, REPRODUCED]
    found: dict[str, list[tuple[int, float, str]]] = {name: [] for name in claims}
    for ((name, part), (_, rival)), (mean, low, high, _) in zip(parts.items(), gains.to_numpy(), strict=True):
        rank, support = worst_first.index(_judge_gain(low, high, np.mean(rival))), mean
        if name in denied:
            rank, support = 2 - rank, -mean
        text = _gain(mean, low, high, len(rival))
        found[name].append((rank, support, f"{text}, {part}" if part else text))
    weakest = {name: min(options) for name, options in found.items()}
    return _frame({name: (text, worst_first[rank]) for name, (rank, _, text) in weakest.items()})


@dataclass(frozen=True)
class Agreement:
    """How a table of our scores lies to a published one. Distances are root mean squares over the cells."""

    distance: float
    #: The distance that the noise of the two samples alone would cause, and one that it would exceed 1 time in 20.
    noise: float
    noise_limit: float
    #: Pearson's, and its one-sided p-value. They are NaN for fewer than 3 cells, or if a table is flat.
    correlation: float
    correlation_p: float
    #: For each cell, whether our mean is within `TOLERANCE` of the published number.
    close: dict[str, bool]


def agreement(
    ours: Mapping[str, Any], published: Mapping[str, tuple[float, float]], published_trials: int | None = None
) -> Agreement:
    """`ours` maps a cell to its scores by trial, and `published` to the number and the half-width of its 95% interval.

    A published number is taken to be at least as noisy as a mean of `published_trials` trials of ours (by default as
    many as we ran), since a paper's intervals may be narrower than the spread between trials allows.
    """
    scores = [np.asarray(ours[cell], float) for cell in published]
    values, half_widths = np.array(list(published.values()), float).T
    means, counts = np.array([cell.mean() for cell in scores]), np.array([len(cell) for cell in scores])
    variances = np.array([cell.var(ddof=1) if len(cell) > 1 else np.nan for cell in scores])
    printed_errors = half_widths / scipy.stats.norm.isf(stats.SIGNIFICANCE / 2)
    noises = variances / counts + np.fmax(variances / (published_trials or counts), printed_errors**2)
    noise = noise_limit = np.sqrt(noises.mean())
    if noise > 0:  # a sum of unequal squared normals is nearly a chi-square (Satterthwaite)
        freedom = noises.sum() ** 2 / (noises**2).sum()
        noise_limit = noise * np.sqrt(scipy.stats.chi2.ppf(stats.LEVEL, freedom) / freedom)
    correlation = correlation_p = np.nan
    if len(values) > 2 and np.ptp(means) > 0 and np.ptp(values) > 0:
        correlation, correlation_p = scipy.stats.pearsonr(means, values, alternative="greater")
    close = dict(zip(published, (abs(means - values) <= TOLERANCE * abs(values)).tolist(), strict=True))
    return Agreement(np.sqrt(np.mean((means - values) ** 2)), noise, noise_limit, correlation, correlation_p, close)


def score_table(
    name: str,
    ours: Mapping[str, Any],
    published: Mapping[str, tuple[float, float]],
    published_trials: int | None = None,
) -> pd.DataFrame:
    """One claim for a whole table of scores. The other arguments are those of `agreement`.

    Being near is not enough, since noise can hide anything: the cells must also rise and fall together.
    """
    found = agreement(ours, published, published_trials)
    size = np.sqrt(np.mean([value**2 for value, _ in published.values()]))
    limit = np.maximum(found.noise_limit, NEGLIGIBLE * size)  # NaN for a single trial, which settles nothing
    if found.distance > limit:
        verdict = CONTRADICTED
    elif found.distance <= limit and found.correlation_p < stats.SIGNIFICANCE:
        verdict = REPRODUCED
    else:
        verdict = INCONCLUSIVE
    details = [f"distance {found.distance:,.1f}"]
    if not np.isnan(found.noise):
        details[0] += f", where noise alone gives {found.noise:,.1f}"
    if not np.isnan(found.correlation):
        details.append(f"correlation {formats.decimal(found.correlation, 2)}")
    details.append(f"{sum(found.close.values())} of {len(published)} scores within {TOLERANCE:.0%}")
    return _frame({name: ("; ".join(details), verdict)})


def _judge_cases(holds: Any, if_all: str, if_not: str) -> tuple[str, str]:
    count, tried = np.count_nonzero(holds), np.size(holds)
    if not tried:
        return "no case was tried", INCONCLUSIVE
    cases_tried = "1 case" if tried == 1 else f"{tried:,} cases"
    if count == tried:
        return f"holds in {count:,} of {cases_tried}", if_all
    return f"fails in {tried - count:,} of {cases_tried}", if_not


def cases(claims: Mapping[str, Any]) -> pd.DataFrame:
    """Exact statements other than theorems. A claim holds whether it was true in each case that was tried."""
    return _frame({name: _judge_cases(holds, REPRODUCED, CONTRADICTED) for name, holds in claims.items()})


@dataclass(frozen=True)
class Theorem:
    #: Whether the printed statement was true, in each case tried. Every case must meet all of its assumptions.
    as_stated: Any
    #: A statement that mends it, in words, and whether that was true in each case tried.
    repaired: str = ""
    repaired_holds: Any = ()
    #: The printed statement isn't what the paper's own proof shows, and the repair is what was plainly meant.
    misprint: bool = False


def theorems(claims: Mapping[str, Theorem]) -> pd.DataFrame:
    """`verdict` and `ours` judge a theorem as stated. `repaired` is the mended statement, with its own evidence."""
    rows = {}
    for name, theorem in claims.items():
        evidence, verdict = _judge_cases(theorem.as_stated, HOLDS, COUNTER_EXAMPLE)
        repaired = ""
        if theorem.repaired:
            repaired_evidence, _ = _judge_cases(theorem.repaired_holds, HOLDS, COUNTER_EXAMPLE)
            repaired = f"{theorem.repaired.removesuffix('.')} ({repaired_evidence})"
        rows[name] = evidence, MISPRINT if theorem.misprint else verdict, repaired
    return _frame(rows, ("ours", "verdict", "repaired"))


def at_budget(claims: pd.DataFrame, reduced: Any, exact: Any = False) -> pd.DataFrame:
    """A run below the paper's size settles nothing, though an `exact` counter-example stands at any size.

    Both flags hold for all claims, or are arrays with one for each.
    """
    refuted = claims.verdict.isin([CONTRADICTED, NOT_MATCHED, COUNTER_EXAMPLE, MISPRINT])
    stands = refuted & exact | np.logical_not(reduced)
    claims = claims.assign(verdict=claims.verdict.where(stands, NOT_TESTED))
    if "repaired" in claims:
        settled = (claims.repaired.fillna("") == "") | np.logical_not(reduced)
        claims["repaired"] = claims.repaired.where(settled, claims.repaired + f": {NOT_TESTED}")
    return claims


def assumed(
    claims: pd.DataFrame, agreeing: Sequence[pd.DataFrame] | None = None, what: str = "protocol"
) -> pd.DataFrame:
    """Where we had to guess `what` the paper used, a result can only match the claim or not. Inconclusive stays so.

    `agreeing` has the same claims judged under each distinct protocol that was tried; those that hold are counted.
    """
    ours = claims.ours + f"; assumed {what}"
    if agreeing:
        holding = sum(frame.verdict[claims.index].isin([REPRODUCED, MATCHED]).astype(int) for frame in agreeing)
        ours += [f"; seen under {count} of the {len(agreeing)} that we tried" for count in np.asarray(holding)]
    return claims.assign(ours=ours, verdict=claims.verdict.replace({REPRODUCED: MATCHED, CONTRADICTED: NOT_MATCHED}))
