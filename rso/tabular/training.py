"""One tabular trial: its random streams, the training and test phases, and what is kept of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rso.agents import VISITS, Q
from rso.betas import Betas
from rso.envs.simulator import Simulator
from rso.jit.tricks import dice
from rso.tabular.loop import Log, Plan

#: A trial's streams: a phase has one for start states, which every method then shares, one for the
#: environment's noise and one for exploration.
TRAINING, BETA, TESTING = (0, 1, 2), 3, (4, 5, 6)
MAX_WINDOW = 1_000

#: The learner's loop for "train", for "test" and for "random", which plays out a trial that has diverged.
Loops = Callable[[str], Callable[..., Any]]


def stream(seed: int, trial: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(trial, purpose)))


def compact(scores: np.ndarray) -> np.ndarray:
    """Whole numbers in the smallest type that holds them, and others in single precision."""
    for kind in (np.uint8, np.int16):
        if np.array_equal(small := scores.astype(kind), scores):
            return small
    return scores.astype(np.float32)


def mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


@dataclass(frozen=True)
class Recipe:
    """All that determines a trial, apart from the loop and the seed."""

    simulator: Simulator
    options: dict[str, Any]
    training: Plan
    testing: Plan
    betas: Betas | None
    states: int
    plane: int
    initial_q: float
    scores_steps: bool
    window: int | None
    compiled: bool  #: whether the loop is

    @property
    def by_steps(self) -> bool:
        return self.training.steps == self.training.episodes

    def new_table(self) -> np.ndarray:
        table = np.zeros((self.states, max(self.plane, VISITS) + 1, self.simulator.actions))
        if self.initial_q:
            table[:, [Q, self.plane]] = self.initial_q
        return table

    def streams(self, seed: int, trial: int, starts: int, noise: int, exploration: int) -> tuple[Any, ...]:
        explorer = dice(np.random.SeedSequence(seed, spawn_key=(trial, exploration)), self.compiled)
        return stream(seed, trial, starts), stream(seed, trial, noise), explorer

    def phase(
        self, loops: Loops, kind: str, model: Any, table: np.ndarray, seed: int, trial: int
    ) -> tuple[Log, int, int]:
        """Play a phase to its end. Returns its log, its steps, and the step at which it diverged or −1."""
        learns = kind == "train"
        plan, source = (self.training, self.betas) if learns else (self.testing, None)
        rngs = self.streams(seed, trial, *(TRAINING if learns else TESTING)) if plan.episodes else ()
        beta_rng = stream(seed, trial, BETA) if source else None
        checkpoints = plan.steps // plan.checkpoint_steps if learns and self.by_steps else 0
        greedy = np.zeros((checkpoints, self.states, self.simulator.actions), bool)
        log = Log(np.empty(plan.episodes), np.empty(plan.episodes, int), np.empty(plan.episodes, np.uint8), greedy)
        betas, drawn, episode, steps, diverged_at = np.empty(0), 0, 0, 0, -1
        while episode < plan.episodes and steps < plan.steps:
            while source and beta_rng and len(betas) < plan.max_steps:
                block = source.block(drawn, beta_rng)
                betas, drawn = np.concatenate([betas, block]), drawn + len(block)
            episode, steps, used, diverged = loops(kind)(model, table, plan, log, betas, episode, steps, *rngs)
            betas = betas[used:]
            if diverged >= 0:
                diverged_at, kind, table = diverged, "random", np.zeros_like(table)
        return Log(log.returns[:episode], log.lengths[:episode], log.endings[:episode], greedy), steps, diverged_at

    def scores(self, log: Log) -> np.ndarray:
        return log.lengths if self.scores_steps else log.returns

    def test(
        self, loops: Loops, model: Any, table: np.ndarray, visited: np.ndarray, diverged: bool, seed: int, trial: int
    ) -> tuple[Log, int, int]:
        """The test phase. A table that has diverged gives no policy: all its actions tie, so it plays at random."""
        table[visited["state"], Q] = 0 if diverged else visited["q"]
        return self.phase(loops, "random" if diverged else "test", model, table, seed, trial)

    def visited(self, table: np.ndarray) -> np.ndarray:
        states = np.flatnonzero(table[:, VISITS] @ np.ones(self.simulator.actions))
        planes = {"q": self.plane, "visits": VISITS} | ({"expected_q": Q} if self.plane != Q else {})
        rows = np.empty(len(states), [("state", int), *((name, float, table.shape[2:]) for name in planes)])
        rows["state"] = states
        for name, plane in planes.items():
            rows[name] = table[states, plane]
        return rows

    def history(self, log: Log) -> dict[str, np.ndarray]:
        """Training by episode or, where it is counted in steps, by the periods between checkpoints."""
        if not self.by_steps:
            return {"scores": compact(self.scores(log)), "endings": log.endings}
        periods, kinds = len(log.greedy), len(self.simulator.endings)
        period = (np.cumsum(log.lengths) - 1) // self.training.checkpoint_steps
        endings = np.bincount(period * kinds + log.endings, minlength=periods * kinds).reshape(periods, kinds)
        return {
            "period_scores": np.bincount(period, self.scores(log), periods) / endings.sum(axis=1),
            "period_endings": endings.astype(np.uint32),
            "greedy": np.packbits(log.greedy),
        }

    def run(self, loops: Loops, seed: int, trial: int) -> tuple[dict[str, Any], np.ndarray]:
        """The trial's record and the visited rows of its table, as docs/results.md describes them."""
        model, table = self.simulator.create(**self.options), self.new_table()
        with np.errstate(all="ignore"):
            log, steps, diverged_at = self.phase(loops, "train", model, table, seed, trial)
            visited = self.visited(table)
            test_log, test_steps, _ = self.test(loops, model, table, visited, diverged_at >= 0, seed, trial)
            self.simulator.close(model)
            episodes = len(log.lengths)
            window = min(self.window or min(MAX_WINDOW, -(-episodes // 3)), episodes)
            record = {
                "train": mean(self.scores(log)[-window:]),
                "test": mean(self.scores(test_log)),
                "steps": steps + test_steps,
                "window": window,
                "diverged_at": diverged_at,
                "test_scores": compact(self.scores(test_log)),
                "test_endings": test_log.endings,
            }
            return record | self.history(log), visited
