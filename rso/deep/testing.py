"""Test episodes: a fixed policy plays, and nothing is learned."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rso.deep.replay import padded
from rso.deep.tasks import Task
from rso.deep.world import performer
from rso.envs.instances import Env, global_generators, seeded_reset
from rso.store.job import Watch

#: From a state, and a stream to explore with, to an action.
Player = Callable[[np.ndarray, np.random.Generator], Any]


def at_random(space: gym.Space[Any]) -> Player:
    if isinstance(space, gym.spaces.Discrete):
        return lambda state, rng: int(rng.integers(space.n))
    return lambda state, rng: rng.uniform(-1, 1, gym.spaces.flatdim(space)).astype(np.float32)


@dataclass
class Test:
    """A player on an environment of its own. The stream gives the start states too."""

    task: Task
    env: Env
    player: Player
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.seed: int | None = int(self.rng.integers(2**31))
        self.steps = 0

    def episode(self) -> Iterator[float]:
        """Play an episode, giving its return so far at the start and after each step."""
        perform, stack = performer(self.env), self.task.stack
        frame, _ = self.env.reset() if self.seed is None else seeded_reset(self.env, self.seed)
        frames, total = [np.array(frame)], 0.0
        self.seed = None
        yield total
        for _ in range(self.task.max_steps or 0):
            frame, reward, terminated, truncated, _ = perform(self.player(padded(frames, stack), self.rng))
            frames = [*frames[-stack:], np.array(frame)]
            total += float(reward)
            self.steps += 1
            yield total
            if terminated or truncated:
                break

    def scores(self, episodes: int, watch: Watch) -> np.ndarray:
        """The returns of so many episodes. The environment is closed afterwards."""
        scores = []
        with self.env, global_generators(self.seed or 0):
            for _ in range(episodes):
                watch.check()
                *_, total = self.episode()
                scores.append(total)
        return np.array(scores)
