"""Environments as the deep agents meet them: made, checked, and played so that a run can be resumed."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import AtariPreprocessing, TimeLimit

from rso.deep import require
from rso.envs.from_gymnasium import factory

#: The packages that each family needs; the first is its simulator.
PACKAGES = {"atari": ("ale_py", "cv2"), "minatar": ("minatar",), "mujoco": ("mujoco", "imageio")}
#: For environments that declare no limit, where a policy might never end its episode: 30 minutes of Atari.
DEFAULT_MAX_STEPS = 27_000
#: The fewest steps between two fresh starts of a simulator. See `World`.
LEG = 10_000


@dataclass(frozen=True)
class Environment:
    name: str
    family: str
    create: Callable[..., gym.Env[Any, Any]]
    limit: int | None = None
    version: str | None = None

    def make(self, max_steps: int | None, /, **options: Any) -> gym.Env[Any, Any]:
        with quiet_mujoco() if self.family == "mujoco" else nullcontext():
            env = self.create(**options)
        if not isinstance(env, gym.Env):
            raise TypeError(f"the problem must make a Gymnasium environment, but it made {env!r}")
        limit = max_steps or self.limit or (env.spec and env.spec.max_episode_steps) or DEFAULT_MAX_STEPS
        return TimeLimit(AtariPreprocessing(env) if self.family == "atari" else env, limit)


@contextmanager
def quiet_mujoco() -> Iterator[None]:
    """Each time it loads one of Gymnasium's models, MuJoCo may print a deprecation and write it to a log file."""
    import mujoco

    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(logging.getLogger("rso").debug)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(before)


def bare_atari(create: Callable[..., gym.Env[Any, Any]], /, **options: Any) -> gym.Env[Any, Any]:
    """A game without ALE's banner, and without its frame skip, since the wrapper skips frames itself."""
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return create(frameskip=1, obs_type="grayscale", **options)


def register(name: str) -> None:
    """Games join Gymnasium's registry only when their package is loaded."""
    if name.startswith("MinAtar/") and "MinAtar/Breakout-v0" not in gym.registry:
        require(*PACKAGES["minatar"])
        import_module("minatar.gym").register_envs()
    elif re.match(r"ALE/|\w+-v[04]$", name) and name not in gym.registry:
        require(*PACKAGES["atari"])
        import_module("ale_py")


def find(problem: Any) -> Environment:
    """The environment for a Gymnasium id, or for a function that makes one."""
    if callable(problem):
        return Environment(getattr(problem, "__name__", "environment"), "other", problem)
    if not isinstance(problem, str):
        raise TypeError(f"the problem must be a Gymnasium id or a function that makes an environment, not {problem!r}")
    register(name := problem.strip())
    try:
        source = str(gym.spec(name).entry_point)
    except gym.error.Error as error:
        examples = "'Hopper-v5', 'BreakoutNoFrameskip-v4' or 'MinAtar/Breakout-v0'"
        raise ValueError(f"unknown problem {name!r}: give a Gymnasium id such as {examples}. {error}") from None
    family = next((family for family, needs in PACKAGES.items() if needs[0] in source), "other")
    needs = PACKAGES.get(family, ("gymnasium",))
    require(*needs)
    create, limit = factory(name)
    return Environment(
        name, family, partial(bare_atari, create) if family == "atari" else create, limit, version(needs[0])
    )


def perform(env: gym.Env[Any, Any]) -> Callable[[Any], Any]:
    """`env.step` for an agent's actions: a number from 0, or a vector in [−1, 1]."""
    space: Any = env.action_space
    if isinstance(space, gym.spaces.Discrete):
        first = int(space.start)
        return lambda action: env.step(first + int(action))
    middle, half = (space.high + space.low) / 2, (space.high - space.low) / 2
    return lambda action: env.step(middle + half * action.reshape(half.shape))


class World:
    """The training environment, with the scores of its episodes.

    Simulators have no common way to save their state. So play is split into legs of whole episodes, each on a
    new simulator with a seed of its own, and that seed and the actions since then are all that is saved.
    """

    saved = ("rng", "seed", "actions", "scores")

    def __init__(self, make: Callable[[], gym.Env[Any, Any]], rng: np.random.Generator) -> None:
        self.make, self.rng, self.env = make, rng, make()
        self.seed, self.score, self.lives = 0, 0.0, 0
        self.actions: list[Any] = []
        self.scores: list[float] = []

    def begin_leg(self, seed: int) -> np.ndarray:
        self.env.close()
        self.env, self.seed, self.actions = self.make(), seed, []
        self.perform = perform(self.env)
        return self.env.reset(seed=seed)[0]

    def reset(self) -> np.ndarray:
        if 0 < len(self.actions) < LEG:
            return self.env.reset()[0]
        return self.begin_leg(int(self.rng.integers(2**31)))

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool]:
        """The observation, the reward, whether the return ends here, and whether the episode is over."""
        observation, reward, terminated, truncated, info = self.perform(action)
        if reward != reward:
            raise ValueError("the environment gave a reward that is NaN")
        self.actions.append(action)
        self.score += float(reward)
        lives = info.get("lives", 0) if "episode_frame_number" in info else 0  # Atari's
        lost_life, self.lives = lives < self.lives, lives
        if terminated or truncated:
            self.scores.append(self.score)
            self.score, self.lives = 0.0, 0
        return observation, reward, terminated or lost_life, terminated or truncated

    def catch_up(self) -> np.ndarray:
        """Bring the simulator to where it was when this was saved. Returns the latest observation."""
        actions, scores = self.actions, self.scores.copy()
        observation = self.begin_leg(self.seed)
        for action in actions:
            observation, _, _, over = self.step(action)
            if over:
                observation = self.env.reset()[0]
        self.scores = scores
        return observation
