"""From `rso.run`'s first argument to the environment that a deep agent meets."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium as gym

from rso.deep import atari, require
from rso.envs import instances
from rso.envs.instances import Env, Make

#: For each family of environments: the package that defines them, and the packages that they need.
FAMILIES = {
    "atari": ("ale_py.", ("ale_py", "cv2")),
    "minatar": ("minatar.", ("minatar",)),
    "mujoco": ("gymnasium.envs.mujoco.", ("mujoco", "imageio")),
}
#: For environments that declare no limit, where a policy might never end its episode: 30 minutes of Atari.
DEFAULT_MAX_STEPS = 27_000


@dataclass(frozen=True)
class Task:
    name: str
    make: Make
    family: str = "other"
    #: Whether a seeded reset leaves nothing of earlier episodes, so that a new environment is as good as a used one.
    forgetful: bool = False
    max_steps: int | None = None

    @property
    def stack(self) -> int:
        """The number of frames in a state."""
        return atari.STACK if self.family == "atari" else 1

    def set_up(self, options: Mapping[str, Any], max_steps: int | None) -> "Task":
        """The task under those two settings, with its limit on an episode's steps settled."""
        make = partial(self.make, **options)
        with instances.global_generators(0), instances.made(make) as env:
            registered = None if "max_episode_steps" in options else self.max_steps
            limit = max_steps or instances.step_limit(env) or registered
            limit = limit or max(instances.declared_limit(env), DEFAULT_MAX_STEPS)
        return replace(self, make=make, max_steps=limit)


def quiet_mujoco(make: Make, /, **options: Any) -> Env:
    """Each time it loads one of Gymnasium's models, MuJoCo may print a deprecation and write it to a log file."""
    import mujoco

    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(logging.getLogger("rso").debug)
    try:
        return make(**options)
    finally:
        mujoco.set_mju_user_warning(before)


def register(name: str) -> None:
    """Games join Gymnasium's registry only when their package is loaded."""
    if name.startswith("MinAtar/") and "MinAtar/Breakout-v0" not in gym.registry:
        require(*FAMILIES["minatar"][1])
        import_module("minatar.gym").register_envs()
    elif re.match(r"ALE/|\w+-v[04]$", name) and name not in gym.registry:
        require(*FAMILIES["atari"][1])
        import_module("ale_py")


def find(problem: Any) -> Task:
    """The task for a Gymnasium id, or for a function that makes an environment."""
    if callable(problem):
        return Task(getattr(problem, "__name__", "environment"), problem)
    if not isinstance(problem, str):
        raise TypeError(f"the problem must be a Gymnasium id or a function that makes an environment, not {problem!r}")
    name = problem.strip()
    register(name)
    try:
        spec = instances.find_spec(name)
    except gym.error.Error as error:
        examples = "'Hopper-v5', 'BreakoutNoFrameskip-v4' or 'MinAtar/Breakout-v0'"
        raise ValueError(f"unknown problem {name!r}: give a Gymnasium id such as {examples}. {error}") from None

    for family, (package, needs) in FAMILIES.items():
        if str(spec.entry_point).startswith(package):
            require(*needs)
            make = instances.factory(spec)
            if family != "minatar":
                make = partial(atari.make if family == "atari" else quiet_mujoco, make)
            return Task(spec.id, make, family, instances.is_original(spec, package), spec.max_episode_steps)
    forgetful = instances.is_original(spec, "gymnasium.envs.classic_control.", "rso.envs.")
    return Task(spec.id, instances.factory(spec), "other", forgetful, spec.max_episode_steps)


def check_spaces(learner: str, env: Env) -> None:
    actions, observations = env.action_space, env.observation_space
    discrete = isinstance(actions, gym.spaces.Discrete)
    continuous = isinstance(actions, gym.spaces.Box) and actions.is_bounded() and actions.dtype.kind == "f"
    if learner == "ddpg" and not continuous:
        advice = "; try agent='ddqn'" if discrete else ""
        raise ValueError(f"DDPG needs continuous, bounded actions, but the action space is {actions}{advice}")
    if learner == "ddqn" and not discrete:
        advice = "; try agent='ddpg'" if continuous else ""
        raise ValueError(f"DDQN needs discrete actions, but the action space is {actions}{advice}")
    if not isinstance(observations, gym.spaces.Box):
        advice = "pass a function that wraps the environment in gymnasium.wrappers.FlattenObservation"
        raise ValueError(f"the deep agents need observations from a Box, not from {observations}: {advice}")
