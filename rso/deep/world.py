"""The environment of one deep trial: played in training, copied for tests, and rebuilt when the trial resumes."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rso.deep.atari import LOST_LIFE
from rso.deep.tasks import Task
from rso.envs.instances import Env, duplicate, global_generators, seeded_reset
from rso.store.trial import stream, whole_seed

#: The streams of a trial. The environment has its own, so that every method starts from the same states.
WORLD, EXPLORATION, LEARNING, GLOBALS, TEST, BEST_TEST = range(6)
#: The fewest steps between two fresh starts of a forgetful simulator.
LEG = 10_000


def performer(env: Env) -> Callable[[Any], Any]:
    """`env.step` for an agent's actions: a number from 0, or a vector in [−1, 1]."""
    space: Any = env.action_space
    if isinstance(space, gym.spaces.Discrete):
        first = int(space.start)
        return lambda action: env.step(first + int(action))
    middle, half = space.high / 2 + space.low / 2, space.high / 2 - space.low / 2
    if not middle.any():
        return lambda action: env.step((half * action.reshape(half.shape)).astype(space.dtype, copy=False))
    # Rounding could take an action just past a bound.
    return lambda action: env.step(
        (middle + half * action.reshape(half.shape)).astype(space.dtype).clip(space.low, space.high)
    )


def globals_seed(seed: int, trial: int) -> int:
    return whole_seed(seed, trial, GLOBALS)


class World:
    """The training environment, with the scores of its episodes. It lives inside the trial's `global_generators`.

    Simulators have no common way to save their state, so the seed and the actions since then are saved, and played
    again. A forgetful simulator starts afresh every `LEG` steps or so, which keeps that short.
    """

    saved = ("rng", "seed", "actions", "scores", "lengths")

    def __init__(self, task: Task, seed: int, trial: int) -> None:
        self.task, self.rng, self.globals_seed = task, stream(seed, trial, WORLD), globals_seed(seed, trial)
        self.env = task.make()
        self.perform = performer(self.env)
        self.seed = int(self.rng.integers(2**31))
        self.actions: list[Any] = []
        self.scores: list[float] = []
        self.lengths: list[int] = []
        self.score, self.length = 0.0, 0  # of the episode under way

    def start(self) -> np.ndarray:
        return seeded_reset(self.env, self.seed)[0]

    def next_episode(self) -> np.ndarray:
        if not (self.task.forgetful and len(self.actions) >= LEG):
            return self.env.reset()[0]
        self.env.close()
        self.env, self.seed, self.actions = self.task.make(), int(self.rng.integers(2**31)), []
        self.perform = performer(self.env)
        return self.start()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool]:
        """The observation, the reward, whether the return ends here, and whether the episode is over."""
        observation, reward, terminated, truncated, info = self.perform(action)
        if reward != reward:
            raise ValueError("the environment gave a reward that is NaN")
        self.actions.append(action)
        self.score += float(reward)
        self.length += 1
        over = terminated or truncated or self.length == self.task.max_steps
        if over:
            self.scores.append(self.score)
            self.lengths.append(self.length)
            self.score, self.length = 0.0, 0
        return observation, reward, terminated or info.get(LOST_LIFE, False), over

    def repeat(self, actions: Any) -> np.ndarray:
        """Bring an unused environment to where these actions once took it. Returns the latest observation."""
        finished = self.scores, self.lengths
        self.actions, self.scores, self.lengths = [], [], []
        observation = self.start()
        for action in actions:
            observation, _, _, over = self.step(action)
            if over:
                observation = self.next_episode()
        self.scores, self.lengths = finished
        return observation

    def twin(self) -> Env:
        with global_generators(self.globals_seed):
            env = self.task.make()
            seeded_reset(env, self.seed)
        return env

    def copy(self) -> Env:
        """The environment as it is now, for a test."""
        return self.task.make() if self.task.forgetful else duplicate(self.env, self.twin)


def as_trained(task: Task, seed: int, trial: int, actions: Any) -> Env:
    """The environment of a trial after its first actions, as `World.copy` gave it then."""
    with global_generators(globals_seed(seed, trial)):
        world = World(task, seed, trial)
        if not task.forgetful:
            world.repeat(actions)
    return world.env
