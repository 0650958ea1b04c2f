"""A deep method on a problem, as a job for the runner."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rso.deep import ddqn, environments, training
from rso.deep.ddpg import DDPG
from rso.deep.environments import Environment
from rso.deep.settings import MINATAR, SIZES, TEXTBOOK, DDPGSettings, DDQNSettings, Settings, changed
from rso.methods import Method, named_operators
from rso.methods import resolve as resolve_methods
from rso.operators import bellman
from rso.parameters import choice, parse, several, spelling, unknown
from rso.store import files as store
from rso.store.digest import Digest, if_digestable
from rso.tabular.training import stream

ATARI_STACK = 4
VARIANTS = ("baseline", "expected", "surrogate")
TASKS = ("Ant", "HalfCheetah", "Hopper", "Humanoid", "InvertedPendulum", "Walker2d")
GAMES = ("Breakout", "FishingDerby", "Frostbite", "Qbert", "Riverraid")
PAPER_SIZES = {f"{task}-v5": {"trials": 10, "steps": DDPGSettings.steps} for task in TASKS}
# The number of seeds on Atari is not known.
PAPER_SIZES |= {f"{game}NoFrameskip-v4": {"steps": DDQNSettings.steps} for game in GAMES}


class DeepJob:
    threads = False

    def __init__(
        self, agent: str, environment: Environment, method: Method, settings: Settings, folder: Path | None
    ) -> None:
        self.name, self.settings, self.folder = method.name, settings, folder
        self.make = partial(environment.make, settings.max_steps, **settings.options)
        values, paper = asdict(settings), asdict(defaults(agent, environment))
        self.about: dict[str, Any] = {
            "problem": environment.name, "title": environment.name, "method": method.name, "agent": agent,
            "unit": "return", "lower_is_better": False, "settings": values,
            "changed": [name for name in values if name not in SIZES and values[name] != paper[name]],
        }  # fmt: skip
        if environment.name in PAPER_SIZES:
            self.about["paper_size"] = PAPER_SIZES[environment.name]

        with self.make() as env:
            check_spaces(agent, env)
            self.agent = None if method.agent == "random" else builder(agent, environment, method, settings, env)
            # A factory hides the code that it runs behind the registry, so the class that it made is digested too.
            simulator = type(env.unwrapped)
        self.key: str | None = None
        self.homes: set[str] = set()
        with if_digestable(f"{method.name} on {environment.name}"):
            code = training.train, training.play_at_random, self.agent, self.make, simulator
            digest = Digest((code, values, [version(name) for name in ("jaxlib", "optax", "equinox")]))
            self.key, self.homes = digest.hex, digest.homes

    def prepare(self) -> None:
        """Nothing: each worker compiles for itself."""

    def checkpoint(self, seed: int, trial: int) -> Path | None:
        if not (self.folder and self.key):
            return None
        return store.location(self.folder, self.about, self.key, seed, trial).with_suffix(".checkpoint")

    def run(self, seed: int, trial: int, cancelled: Callable[[], bool]) -> tuple[dict[str, Any], np.ndarray]:
        if self.agent is None:
            return training.play_at_random(self.make, self.settings, seed, trial), np.empty(0)
        with self.make() as env:
            agent = self.agent(env, stream(seed, trial, training.LEARNING))
        path = self.checkpoint(seed, trial)
        return training.train(agent, self.make, self.settings, seed, trial, path, cancelled), np.empty(0)


def defaults(agent: str, environment: Environment) -> Settings:
    if agent == "ddpg":
        return DDPGSettings()
    return {"atari": DDQNSettings(), "minatar": MINATAR}.get(environment.family, TEXTBOOK)


def builder(
    agent: str, environment: Environment, method: Method, settings: Any, env: Any
) -> Callable[..., training.Agent]:
    """What makes the agent, given an environment and a random stream."""
    if agent == "ddpg":
        return partial(DDPG, method.agent, settings)
    stack = ATARI_STACK if environment.family == "atari" else 1
    ddqn.check_target(method.name, method.operator.target)
    ddqn.check_network(settings, env, stack)
    return partial(ddqn.DDQN, method.agent, method.operator, settings, stack)


def check_spaces(agent: str, env: gym.Env[Any, Any]) -> None:
    actions, observations = env.action_space, env.observation_space
    discrete = isinstance(actions, gym.spaces.Discrete)
    continuous = isinstance(actions, gym.spaces.Box) and actions.is_bounded() and actions.dtype.kind == "f"
    if agent == "ddpg" and not continuous:
        advice = "; try agent='ddqn'" * discrete
        raise ValueError(f"DDPG needs continuous, bounded actions, but the action space is {actions}{advice}")
    if agent == "ddqn" and not discrete:
        advice = "; try agent='ddpg'" * continuous
        raise ValueError(f"DDQN needs discrete actions, but the action space is {actions}{advice}")
    if not isinstance(observations, gym.spaces.Box):
        advice = "pass a function that wraps the environment in gymnasium.wrappers.FlattenObservation"
        raise ValueError(f"the deep agents need observations from a Box, not from {observations}: {advice}")


def as_method(agent: str, item: Any) -> Any:
    names = [*VARIANTS, "random"]
    if isinstance(item, str) and spelling(item) in names:
        return Method(spelling(item), spelling(item), bellman)
    if agent == "ddpg":
        raise unknown("method of DDPG", getattr(item, "name", item), names)
    if isinstance(item, str) and spelling(item) not in named_operators():
        raise unknown("method of DDQN", item, [*names, *named_operators()])
    return item


def resolve(agent: str, problem: Any, methods: Any, changes: dict[str, Any], folder: Path | None) -> list[DeepJob]:
    agent = choice("agent", agent, ("ddpg", "ddqn"))
    items = VARIANTS if parse(methods) is None else several(methods)
    chosen = resolve_methods([as_method(agent, item) for item in items])
    environment = environments.find(problem)
    settings = changed(defaults(agent, environment), changes)
    return [DeepJob(agent, environment, method, settings, folder) for method in chosen]
