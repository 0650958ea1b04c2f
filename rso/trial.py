"""One tabular trial: its random streams, the training and test phases, and what is kept of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rso.agents import VISITS, Q
from rso.betas import Betas
from rso.envs.simulator import Simulator
from rso.learner import GREEDY, Log, Plan

#: A trial's streams. Start states have their own, so that every method meets the same ones.
TRAINING, BETA, TESTING = (0, 1, 2), 3, (4, 5, 6)
MAX_WINDOW = 1_000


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
    betas: Betas
    states: int
    plane: int
    initial_q: float
    scores_steps: bool
    window: int | None

    @property
    def by_steps(self) -> bool:
        return self.training.checkpoint_steps <= self.training.steps <= self.training.episodes

    def new_table(self) -> np.ndarray:
        table = np.zeros((self.states, max(self.plane, VISITS) + 1, self.simulator.actions))
        if self.initial_q:
            table[:, [Q, self.plane]] = self.initial_q
        return table

    def phase(
        self, play: Callable[..., Any], model: Any, table: np.ndarray, plan: Plan, seed: int, trial: int
    ) -> tuple[Log, int, int]:
        """Play a phase to its end. Returns its log, its steps, and the step at which it diverged or −1."""
        rngs = [stream(seed, trial, purpose) for purpose in (TRAINING if plan.learning else TESTING)]
        beta_rng = stream(seed, trial, BETA) if plan.learning else None
        checkpoints = plan.steps // plan.checkpoint_steps if plan.learning and self.by_steps else 0
        greedy = np.zeros((checkpoints, self.states, self.simulator.actions), bool)
        log = Log(np.empty(plan.episodes), np.empty(plan.episodes, int), np.empty(plan.episodes, np.uint8), greedy)
        betas, drawn, episode, steps, diverged_at = np.zeros(0 if beta_rng else plan.max_steps), 0, 0, 0, -1
        while episode < plan.episodes and steps < plan.steps:
            while beta_rng and len(betas) < plan.max_steps:
                block = self.betas.block(drawn, beta_rng)
                betas, drawn = np.concatenate([betas, block]), drawn + len(block)
            episode, steps, used, diverged = play(model, table, plan, log, betas, episode, steps, *rngs)
            betas = betas[used:]
            if diverged >= 0:
                diverged_at, table, plan = diverged, np.zeros_like(table), plan._replace(learning=False, policy=GREEDY)
        return Log(log.returns[:episode], log.lengths[:episode], log.endings[:episode], greedy), steps, diverged_at

    def scores(self, log: Log) -> np.ndarray:
        return log.lengths if self.scores_steps else log.returns

    def test(
        self, play: Callable[..., Any], model: Any, visited: np.ndarray, diverged: bool, seed: int, trial: int
    ) -> tuple[Log, int, int]:
        """The test phase. A table that has diverged gives no policy: all its actions tie, so it plays at random."""
        table = self.new_table()
        if not diverged:
            table[visited["state"], Q] = visited["q"]
        plan = self.testing._replace(policy=GREEDY) if diverged else self.testing
        return self.phase(play, model, table, plan, seed, trial)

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

    def run(self, play: Callable[..., Any], seed: int, trial: int) -> tuple[dict[str, Any], np.ndarray]:
        """The trial's record and the visited rows of its table, as docs/results.md describes them."""
        model, table = self.simulator.create(**self.options), self.new_table()
        with np.errstate(all="ignore"):
            log, steps, diverged_at = self.phase(play, model, table, self.training, seed, trial)
            visited = self.visited(table)
            test_log, test_steps, _ = self.test(play, model, visited, diverged_at >= 0, seed, trial)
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
