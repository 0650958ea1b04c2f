"""`rso.tune`: choose each method's settings on pilot seeds, and compare the choices on fresh ones."""

import itertools
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import pandas as pd

from rso.methods import Method, method, resolve, shown
from rso.parameters import parse, several, unknown, whole
from rso.results import formats, stats
from rso.results.runs import Runs
from rso.results.style import Style, Styling
from rso.running import runner
from rso.running.pilots import Pilot
from rso.running.sweeps import distinct_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("rso")

Grid = dict[str, tuple[Any, ...]]
MAX_CANDIDATES = 100_000
#: Added to `seed`, so that pilots don't meet the small seeds on which people report.
PILOT_SEEDS = 1_000_000
#: A finalist's pilot trials, as a multiple of the others'.
FINAL_ROUND = 5
#: No grid could go past these values, so a best one there is at no edge.
LIMITS = dict.fromkeys(("learning_rate", "visit_decay", "discount", "epsilon", "alpha"), (0, 1)) | {"beta": (0,)}


class Candidate(NamedTuple):
    base: Method
    values: dict[str, Any]
    method: Method  #: the base with these values, and named after them

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def columns(self) -> dict[str, Any]:
        return {name: value if isinstance(value, Real) else shown(value) for name, value in self.values.items()}


def as_grids(grid: Any) -> list[Grid]:
    grids = several(grid)
    if not (all(isinstance(each, Mapping) for each in grids) and any(grids)):
        raise ValueError(f"the grid must be a dict such as {{'epsilon': [0.1, 0.3]}}, or a list of them, not {grid!r}")
    checked = [{name: distinct_values(name, values) for name, values in each.items()} for each in grids]
    if (size := sum(math.prod(map(len, each.values())) for each in checked)) > MAX_CANDIDATES:
        raise ValueError(f"the grid has {size:,} combinations, and the limit is {MAX_CANDIDATES:,}")
    return checked


def all_values(grids: list[Grid]) -> Grid:
    merged: Grid = {}
    for grid in grids:
        for name, values in grid.items():
            merged[name] = tuple(dict.fromkeys(merged.get(name, ()) + values))
    return merged


def candidates_of(base: Method, grids: list[Grid], parameters: set[str]) -> list[Candidate]:
    """Every combination in each grid, leaving out other methods' parameters and what this method has fixed."""
    left_out, found = (parameters - set(base.parameters)) | base.own.keys(), {}
    for grid in grids:
        own = {name: values for name, values in grid.items() if name not in left_out}
        for combination in itertools.product(*own.values()):
            values = dict(zip(own, combination, strict=True))
            found[frozenset(values.items())] = Candidate(base, values, method(base, **values))
    return list(found.values())


def edges(best: Candidate, tried: list[Candidate]) -> list[str]:
    """The settings whose best value is the lowest or the highest number that was tried."""
    found = []
    for name, value in best.values.items():
        numbers = {each.values[name] for each in tried if isinstance(each.values.get(name), Real)}
        at_an_end = len(numbers) > 1 and isinstance(value, Real) and value in (min(numbers), max(numbers))
        if at_an_end and value not in LIMITS.get(name, ()):
            found.append(name)
    return found


def choices(
    winners: list[Candidate], tried: dict[str, list[Candidate]], pilot: Pilot, names: list[str]
) -> pd.DataFrame:
    """`Tuned.best`, with a warning for each edge."""
    rows = {}
    for winner in winners:
        name, at_edge = winner.base.name, edges(winner, tried[winner.base.name])
        rows[name] = winner.columns | {"pilot_score": pilot.scores[winner.name].mean(), "edge": ", ".join(at_edge)}
        for setting in at_edge:
            log.warning(f"{name}: the best {setting}, {winner.values[setting]}, is at the grid's edge; widen it")
    frame = pd.DataFrame(list(rows.values()), index=pd.Index(rows, name="method"))
    return frame.filter([*names, "pilot_score", "edge"])


def pilot_trials_of(candidates: list[Candidate], pilot: Pilot) -> pd.DataFrame:
    rows = [
        {"method": each.base.name, "candidate": each.name, **each.columns, "trial": trial, "score": score}
        for each in candidates
        for trial, score in enumerate(pilot.scores[each.name])
    ]
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class Tuned:
    #: A row for each method: its best settings, their pilot score, and those of them that lie at the grid's `edge`.
    best: pd.DataFrame
    #: Each method with its best settings, for another `rso.run`.
    methods: list[Method]
    #: Those methods on fresh seeds.
    runs: Runs
    #: A row for each pilot trial: its method, candidate, settings, trial number and score.
    pilots: pd.DataFrame
    grid: Grid
    phase: str

    def _repr_html_(self) -> str:
        return formats.as_html(self.best.astype(object).fillna(""), "Chosen on pilot seeds") + self.runs._repr_html_()

    def sensitivity(self, setting: str) -> pd.DataFrame:
        """For each method and value of a setting: the first round's score of the best candidate with that value."""
        if setting not in self.grid:
            raise unknown("setting of the grid", setting, self.grid)
        first_round = self.pilots.groupby("candidate").size().min()
        pilots, places = self.pilots[self.pilots.trial < first_round], list(map(shown, self.grid[setting]))
        rows = []
        for (name, value), group in pilots.groupby(["method", setting], sort=False):
            means = group.groupby("candidate").score.mean() * self.runs.about.sign
            scores = group.score[group.candidate == means.idxmax()]
            rows.append((name, places.index(shown(value)), len(scores), *stats.mean_interval(scores)))
        frame = pd.DataFrame(rows, columns=["method", "place", "n", "score", "low", "high"])
        return frame.sort_values("place", kind="stable")

    def plot(self, **style: Unpack[Styling]) -> "Figure":
        """`sensitivity`, in a panel for each setting that was varied."""
        from rso.results import drawing  # seaborn is slow to load

        varied = [name for name, values in self.grid.items() if len(values) > 1] or list(self.grid)
        panels = {name: (self.sensitivity(name), list(map(shown, self.grid[name]))) for name in varied}
        heading = f"{self.runs.about.title}: the best pilot score at each value"
        return drawing.sensitivity(panels, heading, self.runs.score_label(self.phase), Style(**style))


def tune(
    problem: Any,
    methods: Any,
    grid: Any,
    *,
    pilot_trials: int = 5,
    finalists: int = 0,
    pilot_seed: int | None = None,
    phase: str | None = None,
    **arguments: Any,
) -> Tuned:
    """Give every method the same search over a grid of settings and parameters, and compare their best.

    `grid` is a dict of lists, or a list of such dicts. Each combination gets `pilot_trials` trials. Each method's best
    `finalists`, if any, go on to five times as many. The best mean score in `phase` wins, and runs on `seed`, which
    took no part in the choice. The other `arguments` are those of `rso.run`.
    """
    grids, bases = as_grids(grid), resolve(methods)
    pilot_trials = whole("pilot_trials", pilot_trials, high=runner.MAX_TRIALS // FINAL_ROUND)
    finalists, seed = whole("finalists", finalists, low=0), whole("seed", arguments.get("seed", 0), low=0)
    pilot_seed = seed + PILOT_SEEDS if parse(pilot_seed) is None else whole("pilot_seed", pilot_seed, low=0)
    if pilot_seed == seed:
        raise ValueError(f"pilot_seed must differ from seed, {seed}, or the comparison would reward a lucky choice")
    merged = all_values(grids)
    if both := merged.keys() & arguments.keys():
        raise ValueError(f"{min(both)} is tuned, so it can't be given as well")

    parameters = {name for base in bases for name in base.parameters}
    tried = {base.name: candidates_of(base, grids, parameters) for base in bases}
    everyone = [candidate for candidates in tried.values() for candidate in candidates]
    pilot = Pilot(runner.checked(problem, [each.method for each in everyone], **arguments), pilot_seed, phase)

    pilot.run([each.name for each in everyone], pilot_trials)
    contenders = {name: [each.name for each in candidates] for name, candidates in tried.items()}
    if finalists:
        contenders = {name: pilot.ranked(own)[:finalists] for name, own in contenders.items()}
        pilot.run([each for own in contenders.values() for each in own], FINAL_ROUND * pilot_trials)
    by_name = {each.name: each for each in everyone}
    winners = [by_name[pilot.ranked(own)[0]] for own in contenders.values()]

    chosen = [winner.method.named(winner.base.name) for winner in winners]
    best = choices(winners, tried, pilot, list(merged))
    runs = runner.run(problem, chosen, **arguments)
    return Tuned(best, chosen, runs, pilot_trials_of(everyone, pilot), merged, pilot.phase)
