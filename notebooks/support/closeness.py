"""How far a pilot run is from all that Lu et al. (2019) publish about a problem. The protocols notebook explains it."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rso import plots
from rso.methods import PAPER_METHODS
from rso.results import published, stats
from rso.results.runs import Runs
from rso.results.style import label

_FIVE = ("bellman", "consistent", "uniform_0_2", "constant_1", "alternating")
#: The methods in the paper's training figure, and the lowest and highest labels on its axis.
PLOTTED = {"acrobot": (*_FIVE, "beta_2_7"), "lunar_lander": (*_FIVE, "beta_2_3")}
AXES = {"acrobot": (140, 200), "lunar_lander": (-220, -120)}
RESAMPLES = 1_000


@dataclass(frozen=True)
class Pilot:
    """One candidate's scores. The first two axes of each array are the trial and the method, in the paper's order."""

    problem: str
    sign: int
    train: np.ndarray
    test: np.ndarray
    #: The mean score in each window of training episodes, along the last axis.
    curves: np.ndarray

    @classmethod
    def of(cls, problem: str, runs: Runs) -> "Pilot":
        def windows(method: str, trial: int) -> np.ndarray:
            record = runs.trial(method, trial).record
            scores, window = record["scores"], int(record["window"])
            return scores[len(scores) % window :].reshape(-1, window).mean(axis=1, dtype=float)

        train, test = by_trial(runs.scores, "train"), by_trial(runs.scores, "test")
        curves = np.array([[windows(method, trial) for method in PAPER_METHODS] for trial in range(len(train))])
        return cls(problem, -1 if runs.about["lower_is_better"] else 1, train, test, curves)

    def trials(self, chosen: np.ndarray) -> "Pilot":
        return replace(self, train=self.train[chosen], test=self.test[chosen], curves=self.curves[chosen])

    def tested(self, scores: pd.DataFrame) -> "Pilot":
        """The same training, with the test scores that `Runs.retest` gave."""
        return replace(self, test=by_trial(scores, "test"))

    @property
    def scores(self) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([PAPER_METHODS, range(len(self.train))], names=["method", "trial"])
        return pd.DataFrame({"train": self.train.T.ravel(), "test": self.test.T.ravel()}, index).reset_index()


def by_trial(scores: pd.DataFrame, phase: str) -> np.ndarray:
    return scores.pivot(index="trial", columns="method", values=phase)[list(PAPER_METHODS)].to_numpy()


def stated_pairs(problem: str) -> list[tuple[str, str]]:
    """Each (better, worse) of the text on training: its two best beat the rest, and each RSO both Bellman operators."""
    places = published.places(problem, "train")
    best = list(places.index[places == "best"])
    pairs = {(leader, other) for leader in best for other in PAPER_METHODS if other not in best}
    return sorted(pairs | {(method, rival) for method in PAPER_METHODS[2:] for rival in PAPER_METHODS[:2]})


class Measure:
    """The four misses of a pilot on one problem, each 0 for a perfect match."""

    def __init__(self, problem: str) -> None:
        self.axis = np.array(AXES[problem])
        self.plotted = [PAPER_METHODS.index(method) for method in PLOTTED[problem]]
        self.tests = published.test_scores(problem)[list(PAPER_METHODS)].to_numpy()
        self.pairs = np.array([[PAPER_METHODS.index(method) for method in pair] for pair in stated_pairs(problem)])

    def parts(self, pilot: Pilot) -> dict[str, float]:
        curves, tests = pilot.curves.mean(axis=0)[self.plotted], pilot.test.mean(axis=0)
        better, worse = (pilot.sign * pilot.train.mean(axis=0))[self.pairs.T]
        correlation = np.corrcoef(tests, self.tests)[0, 1] if np.ptp(tests) > 0 else 0.0
        height = np.ptp(self.axis)
        return {
            "training figure": root_mean_square(np.array([curves.min(), curves.max()]) - self.axis) / height,
            "training order": float(np.mean(1 - np.sign(better - worse)) / 2),
            "test scores": root_mean_square(tests - self.tests) / height,
            "test order": float(1 - correlation) / 2,
        }

    def miss(self, pilot: Pilot) -> float:
        return float(np.mean(list(self.parts(pilot).values())))


def root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def ranking(pilots: Mapping[str, Pilot]) -> pd.DataFrame:
    """Pilots of one problem and size, the closest first, with the share of resamples in which each is closest."""
    first = next(iter(pilots.values()))
    measure, count = Measure(first.problem), len(first.train)
    rows = {name: {"miss": measure.miss(pilot)} | measure.parts(pilot) for name, pilot in pilots.items()}
    resamples = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    winners = [np.argmin([measure.miss(pilot.trials(chosen)) for pilot in pilots.values()]) for chosen in resamples]
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("candidate")
    table["share closest"] = np.bincount(winners, minlength=len(pilots)) / RESAMPLES
    return table.sort_values("miss", kind="stable")


def beside_paper(pilots: Mapping[str, Pilot], heading: str) -> Figure:
    """A panel for each pilot of one problem, with each method's scores beside its published test score."""
    rows, columns, methods = 2, -(-len(pilots) // 2), range(len(PAPER_METHODS))
    figure, axes = plots.panels(rows, columns, (13, 7.5), sharey=True)
    for ax, (name, pilot) in zip(axes.flat, pilots.items(), strict=False):
        test, _, high = stats.mean_interval(pilot.test)
        paper = Measure(pilot.problem).tests
        ax.errorbar(test, methods, xerr=high - test, fmt="o", color="#0072B2", ms=4, label="our test, 95% interval")
        ax.plot(pilot.train.mean(axis=0), methods, "x", color="#D55E00", label="our training")
        ax.plot(paper, methods, "D", color="w", markeredgecolor="k", ms=5, label="published test")
        ax.set_title(textwrap.fill(name, 28), fontsize="medium")
        ax.set_xlabel("steps (lower is better)" if pilot.sign < 0 else "return (higher is better)")
    axes[0, 0].set_yticks(methods, map(label, PAPER_METHODS))
    axes[0, 0].invert_yaxis()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{heading}. The closest come first.", fontsize="medium")
    return figure
