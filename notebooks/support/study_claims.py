"""The two claims of Lu et al. (2019) that the studies judge, for those notebooks and for `more_trials`.

A `call` is the arguments of `rso.run` for one problem, as `studies.calls` gives them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.stats

import rso
from rso import verdicts
from rso.results.runs import Runs
from rso.running.sweeps import Sweep
from support import studies, trial_counts

#: The paper's main example, and the operator that it ranks first most often.
RSOS = ["uniform_0_2", "constant_1"]
EPSILONS = [0.005, 0.02, 0.1, 0.3, 0.6]

#: One problem's runs, by the words that tell them apart.
Parts = dict[str, Runs]


def by_epsilon(problem: str, call: Mapping[str, Any]) -> Sweep:
    return rso.sweep(problem, ["bellman", *RSOS], "epsilon", EPSILONS, **call)


def epsilon_parts(sweep: Sweep) -> Parts:
    return {f" at ε = {value}": runs for value, runs in sweep.runs.items()}


def in_turn(problem: str, call: Mapping[str, Any]) -> Runs:
    """The paper doesn't say when it switched. We do so after 50 updates for each episode of the run."""
    schedule = {0: scipy.stats.uniform(0, 1), 50 * call["episodes"]: scipy.stats.uniform(0, 2)}
    return rso.run(problem, [rso.RSO(schedule, "two phases"), "uniform_0_2"], **call)


@dataclass(frozen=True)
class Claim:
    """That some methods' mean beats a rival in the test, in every part on every problem; or, if denied, in none."""

    notebook: str
    topic: str
    statement: str
    assumption: str
    run: Callable[[str, Mapping[str, Any]], Parts]
    winners: list[str]
    rival: str
    denied: bool = False

    def text(self, results: Mapping[str, Parts]) -> str:
        return f"{self.statement} ({studies.listed(results)})"

    def pairs(self, results: Mapping[str, Parts]) -> dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]:
        """For each problem and part: the winners' mean score and the rival's, by trial, where more is better."""
        found = {}
        for problem, parts in results.items():
            for part, runs in parts.items():
                scores = studies.tested(runs)
                winners = np.mean([scores[name] for name in self.winners], axis=0)
                found[problem, studies.title(problem) + part] = winners, scores[self.rival]
        return found

    def by_the_rule(self, results: Mapping[str, Parts]) -> pd.DataFrame:
        text, pairs = self.text(results), {part: pair for (_, part), pair in self.pairs(results).items()}
        return verdicts.comparisons({text: pairs}, denied=[text] if self.denied else [])

    def judge(self, results: Mapping[str, Parts]) -> pd.DataFrame:
        """The verdict, in the words that the runs' size and our assumption allow."""
        reduced = any(runs.size.reduced for parts in results.values() for runs in parts.values())
        found = verdicts.at_budget(verdicts.assumed(self.by_the_rule(results), what=self.assumption), reduced)
        return found.assign(topic=self.topic, where="Lu, section 4")

    def gains(self, results: Mapping[str, Parts]) -> pd.DataFrame:
        """The evidence behind `judge`, with what `more_trials` needs for its plan: `steps` are those of all parts."""
        table = trial_counts.gains(self.pairs(results)).rename_axis(["problem", "part"]).reset_index()
        scores = {problem: pd.concat(runs.scores for runs in parts.values()) for problem, parts in results.items()}
        steps = {problem: frame.groupby("trial").steps.sum().mean() for problem, frame in scores.items()}
        inconclusive = self.by_the_rule(results).verdict.iloc[0] == verdicts.INCONCLUSIVE
        return table.assign(claim=self.text(results), inconclusive=inconclusive, steps=table.problem.map(steps))


ANY_EPSILON = Claim(
    notebook="operator_or_exploration",
    topic="The trends don't depend on the amount of exploration",
    statement="The RSOs beat Bellman however much the agent explores",
    assumption="range of ε",
    run=lambda problem, call: epsilon_parts(by_epsilon(problem, call)),
    winners=RSOS,
    rival="bellman",
)
IN_TURN = Claim(
    notebook="randomness",
    topic="Two distributions in turn are no better",
    statement="Drawing β from [0, 1) and later from [0, 2) is no better than [0, 2) throughout",
    assumption="time of the switch",
    run=lambda problem, call: {"": in_turn(problem, call)},
    winners=["two phases"],
    rival="uniform_0_2",
    denied=True,
)
CLAIMS = ANY_EPSILON, IN_TURN
