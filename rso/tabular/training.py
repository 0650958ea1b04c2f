"""One tabular trial: its random streams, the training and test phases, and what is kept of them."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from rso.agents import Q
from rso.betas import Betas
from rso.envs.instances import global_generators
from rso.jit.tricks import dice
from rso.store.job import Watch
from rso.store.trial import Learned, Record, compact, mean, seeds, stream, whole_seed
from rso.tabular.loop import Log
from rso.tabular.phases import Phase
from rso.tabular.plan import Plan, testing_plan
from rso.tabular.problems import Problem

#: A trial's streams: a phase has one for start states, which every method then shares, one for the
#: environment's noise and one for exploration.
TRAINING, BETA, TESTING, GLOBALS = (0, 1, 2), 3, (4, 5, 6), 7
MAX_WINDOW = 1_000


class Phases(NamedTuple):
    train: Phase
    test: Phase
    random: Phase  #: plays out a trial that has diverged


class Played(NamedTuple):
    log: Log
    steps: int
    diverged_at: int  #: the step that overflowed, or −1


def own_generators(problem: Problem, seed: int, trial: int) -> AbstractContextManager[None]:
    """Our simulators draw nothing from the global generators, and their trials share them, being threads."""
    if problem.simulator.compiled:
        return nullcontext()
    return global_generators(whole_seed(seed, trial, GLOBALS))


def changed_rows(table: np.ndarray, starts: np.ndarray) -> np.ndarray:
    differs = table.reshape(len(table), -1) != starts.repeat(table.shape[2])
    return np.unique(np.flatnonzero(differs) // differs.shape[1])


class Training:
    """A trial under way, with its own table and its own instance of the environment."""

    def __init__(
        self, problem: Problem, phases: Phases, seed: int, trial: int, watch: Watch, model: Any = None
    ) -> None:
        self.problem, self.phases, self.seed, self.trial, self.watch = problem, phases, seed, trial, watch
        self.settings, self.agent = problem.settings, phases.train.agent
        self.model = problem.simulator.create(**self.settings.options) if model is None else model
        self.table = np.zeros((problem.grid.states, len(self.agent.planes), problem.simulator.actions))
        for name, start in self.agent.starts(self.settings.initial_q).items():
            if start:
                self.table[:, self.agent.planes[name]] = start

    def streams(self, starts: int, noise: int, exploration: int) -> tuple[Any, ...]:
        explorer = dice(seeds(self.seed, self.trial, exploration), self.phases.train.compiled)
        return stream(self.seed, self.trial, starts), stream(self.seed, self.trial, noise), explorer

    def new_log(self, plan: Plan) -> Log:
        by_steps = plan.steps == self.settings.steps
        checkpoints, most = (plan.steps // plan.checkpoint_steps, plan.steps) if by_steps else (0, plan.episodes)
        return Log(
            returns=np.empty(most),
            lengths=np.empty(most, int),
            endings=np.empty(most, np.uint8),
            greedy=np.zeros((checkpoints, len(self.table), self.problem.simulator.actions), bool),
        )

    def compile(self, phase: Phase) -> None:
        """Call the loop for no episodes."""
        plan = testing_plan(self.settings, self.problem.training, 0)._replace(episodes=0)
        phase.play(self.model, self.table, plan, self.new_log(plan), np.empty(0), 0, 0, *self.streams(*TESTING))

    def play(self, phase: Phase, plan: Plan, purposes: tuple[int, ...], source: Betas | None = None) -> Played:
        """Play a phase to its end. The loop comes back here now and then, for more β and to see if it must stop."""
        log, table = self.new_log(plan), self.table
        rngs = self.streams(*purposes) if plan.episodes else ()
        beta_rng = stream(self.seed, self.trial, BETA) if source else None
        betas, drawn, episode, steps, diverged_at = np.empty(0), 0, 0, 0, -1
        while episode < len(log.returns) and steps < plan.steps:
            self.watch.check()
            if episode == plan.episodes:  # the schedules of a run that is counted in steps have run out
                plan = self.problem.plan_for(episode + 1)
            while source and beta_rng and len(betas) < plan.max_steps:
                block = source.block(drawn, beta_rng)
                betas, drawn = np.concatenate([betas, block]), drawn + len(block)
            episode, steps, used, diverged = phase.play(self.model, table, plan, log, betas, episode, steps, *rngs)
            betas = betas[used:]
            if diverged >= 0:
                diverged_at, phase, table = diverged, self.phases.random, np.zeros_like(table)
        played = Log(log.returns[:episode], log.lengths[:episode], log.endings[:episode], log.greedy)
        return Played(played, steps, diverged_at)

    def train(self, betas: Betas | None) -> Played:
        return self.play(self.phases.train, self.problem.training, TRAINING, betas)

    def test(self, visited: np.ndarray, diverged: bool, episodes_trained: int) -> Played:
        """A table that has diverged gives no policy: all its actions tie, so it plays at random."""
        self.table[visited["state"], Q] = 0 if diverged else visited["q"]
        known = min(episodes_trained, self.settings.steps or self.settings.episodes)
        plan = testing_plan(self.settings, self.problem.plan_for(known), known)
        played = self.play(self.phases.random if diverged else self.phases.test, plan, TESTING)
        self.problem.simulator.close(self.model)
        return played

    def scores(self, log: Log) -> np.ndarray:
        return log.lengths if self.settings.score.startswith("steps") else log.returns

    def visited(self) -> np.ndarray:
        """The rows that have changed. An agent with memory may write to those of states that it was never in."""
        table, planes = self.table, self.agent.planes
        starts = self.agent.starts(self.settings.initial_q)
        states = changed_rows(table, np.array([starts[name] for name in sorted(planes, key=planes.__getitem__)]))
        rows = np.empty(len(states), [("state", int), *((name, float, table.shape[2:]) for name in planes)])
        rows["state"] = states
        for name, plane in planes.items():
            rows[name] = table[states, plane]
        return rows

    def history(self, log: Log) -> Record:
        """Training by episode or, where it is counted in steps, by the periods between checkpoints."""
        if not self.settings.steps:
            return {"scores": compact(self.scores(log)), "endings": log.endings}
        periods, kinds = len(log.greedy), len(self.problem.simulator.endings)
        period = (np.cumsum(log.lengths) - 1) // self.problem.training.checkpoint_steps
        endings = np.bincount(period * kinds + log.endings, minlength=periods * kinds).reshape(periods, kinds)
        return {
            "period_scores": np.bincount(period, self.scores(log), periods) / endings.sum(axis=1),
            "period_endings": endings.astype(np.uint32),
            "greedy": np.packbits(log.greedy),
        }

    def run(self, betas: Betas | None) -> tuple[Record, Learned]:
        """The trial's record and the visited rows of its table, as docs/results.md describes them."""
        with np.errstate(all="ignore"):
            training = self.train(betas)
            visited = self.visited()
            episodes = len(training.log.lengths)
            test = self.test(visited, training.diverged_at >= 0, episodes)
            window = min(self.settings.window or min(MAX_WINDOW, math.ceil(episodes / 3)), episodes)
            record = {
                "train": mean(self.scores(training.log)[-window:]),
                "test": mean(self.scores(test.log)),
                "steps": training.steps + test.steps,
                "window": window,
                "diverged_at": training.diverged_at,
                "test_scores": compact(self.scores(test.log)),
                "test_endings": test.log.endings,
            }
            return record | self.history(training.log), {"table": visited}
