"""One deep trial: the training loop of every agent, its evaluations, and what is kept of them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from rso.deep import checkpoint
from rso.deep.environments import World, perform
from rso.deep.replay import Replay, padded
from rso.deep.settings import Settings
from rso.tabular.job import Cancelled
from rso.tabular.training import mean, stream

#: A trial's streams. The environments have their own, so that every method starts from the same states.
WORLD, EXPLORATION, LEARNING, TEST_WORLD, TEST_EXPLORATION = range(5)
#: The train score is the mean of at most this many episodes.
WINDOW = 100
CHECKPOINT_SECONDS = 120.0
#: Steps between two looks at the clock and at whether the trial is still wanted.
PAUSE = 100

Make = Callable[[], gym.Env[Any, Any]]
Policy = Callable[[np.ndarray, np.random.Generator], Any]


class Agent(Protocol):
    saved: tuple[str, ...]
    stack: int
    frame: np.ndarray  #: shows the shape and type in which an observation is kept
    action: np.ndarray  #: likewise

    def act(self, state: np.ndarray, rng: np.random.Generator, step: int) -> tuple[Any, Any]:
        """The action to play, a_env, and the action to store."""

    def test_action(self, state: np.ndarray, rng: np.random.Generator) -> Any: ...

    def learn(self, replay: Replay, steps: int) -> bool:
        """Make the updates that are due after so many steps. Returns whether all values are still finite."""


def random_policy(space: gym.Space[Any]) -> Policy:
    if isinstance(space, gym.spaces.Discrete):
        return lambda state, rng: int(rng.integers(space.n))
    return lambda state, rng: rng.uniform(-1, 1, gym.spaces.flatdim(space)).astype(np.float32)


class Progress:
    """How far a trial has come, its stream for exploring, and its evaluations so far."""

    saved = ("rng", "steps", "test_steps", "episodes", "diverged_at", "seconds", "train", "test", "test_scores")

    def __init__(self, seed: int, trial: int) -> None:
        self.seed, self.trial, self.rng = seed, trial, stream(seed, trial, EXPLORATION)
        self.steps, self.test_steps, self.episodes, self.diverged_at, self.seconds = 0, 0, 0, -1, 0.0
        self.train: list[float] = []
        self.test: list[float] = []
        self.test_scores: list[float] = []

    def score_training(self, scores: list[float]) -> None:
        """The last episodes that ended since the evaluation before or, if none did, the very last one."""
        recent, self.episodes = scores[self.episodes :][-WINDOW:] or scores[-1:], len(scores)
        self.train.append(mean(np.array(recent)))

    def score_test(self, make: Make, policy: Policy, stack: int, episodes: int) -> None:
        """Play whole episodes on a new simulator. The streams depend on the evaluation's number alone."""
        purposes = (TEST_WORLD, TEST_EXPLORATION)
        starts, rng = (stream(self.seed, self.trial, purpose).spawn(len(self.test) + 1)[-1] for purpose in purposes)
        self.test_scores = []
        with make() as env:
            step = perform(env)
            for episode in range(episodes):
                frame, _ = env.reset(seed=None if episode else int(starts.integers(2**31)))
                frames, score, over = [np.array(frame)], 0.0, False
                while not over:
                    frame, reward, terminated, truncated, _ = step(policy(padded(frames, stack), rng))
                    frames, score, over = [*frames[-stack:], np.array(frame)], score + reward, terminated or truncated
                    self.test_steps += 1
                self.test_scores.append(float(score))
        self.test.append(mean(np.array(self.test_scores)))

    def record(self) -> dict[str, Any]:
        return {
            "train": self.train[-1],
            "test": self.test[-1],
            "best_train": np.fmax.reduce(self.train),
            "best_test": np.fmax.reduce(self.test),
            "steps": self.steps + self.test_steps,
            "diverged_at": self.diverged_at,
            "period_scores": np.array(self.train),
            "period_test_scores": np.array(self.test),
            "test_scores": np.array(self.test_scores),
            "seconds": self.seconds,
        }


def train(
    agent: Agent,
    make: Make,
    settings: Settings,
    seed: int,
    trial: int,
    path: Path | None,
    cancelled: Callable[[], bool],
) -> dict[str, Any]:
    """Train and evaluate, from the checkpoint at `path` if there is one. Returns the trial's record."""
    world, progress = World(make, stream(seed, trial, WORLD)), Progress(seed, trial)
    # An episode takes one slot more than it has steps, so a short run fills at most twice its length.
    replay = Replay(min(settings.replay_size, 2 * settings.steps), agent.frame, agent.action, agent.stack)
    at_random, parts = random_policy(world.env.action_space), [agent, world, replay, progress]
    if not (path and checkpoint.load(path, parts)):
        replay.begin(world.reset())
    elif not np.array_equal(np.asarray(world.catch_up(), agent.frame.dtype), replay.latest()[-1], equal_nan=True):
        checkpoint.remove(path)
        raise RuntimeError("can't resume: the environment doesn't repeat itself under one seed. Run again to restart")
    saved_at = time.monotonic()

    while progress.steps < settings.steps:
        evaluate_at = (len(progress.test) + 1) * settings.steps // settings.evaluations
        pause_at, started = min(progress.steps + PAUSE, evaluate_at), time.process_time()
        for step in range(progress.steps, pause_at):
            state, rng, healthy = replay.latest(), progress.rng, progress.diverged_at < 0
            played, stored = agent.act(state, rng, step) if healthy else (at_random(state, rng),) * 2
            frame, reward, terminal, over = world.step(played)
            replay.add(stored, reward, terminal, frame)
            if over:
                replay.begin(world.reset())
            if healthy and not agent.learn(replay, step + 1):
                progress.diverged_at = step
        progress.steps, progress.seconds = pause_at, progress.seconds + time.process_time() - started

        if pause_at == evaluate_at:
            episodes = settings.test_episodes if pause_at == settings.steps else settings.curve_episodes
            policy = agent.test_action if progress.diverged_at < 0 else at_random
            progress.score_training(world.scores)
            progress.score_test(make, policy, agent.stack, episodes)
        if path and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            checkpoint.save(path, parts)
            saved_at = time.monotonic()
        if cancelled():
            raise Cancelled

    world.env.close()
    if path:
        checkpoint.remove(path)
    return progress.record()


def play_at_random(make: Make, settings: Settings, seed: int, trial: int) -> dict[str, Any]:
    """The floor. Nothing is learned, so one sample of episodes gives each score, and the curves are flat."""
    progress = Progress(seed, trial)
    with make() as env:
        policy = random_policy(env.action_space)
    for _ in ("train", "test"):
        progress.score_test(make, policy, 1, settings.test_episodes)
    progress.train, progress.test = ([score] * settings.evaluations for score in progress.test)
    return progress.record()
