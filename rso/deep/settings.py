"""The settings of the deep agents, and their checks. The defaults are the paper's; docs/deep.md explains each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from rso.parameters import (
    Check,
    changed,
    choice,
    flag,
    keywords,
    number,
    optional,
    parse,
    positive,
    probability,
    several,
    whole,
)
from rso.store.keys import code_name

#: The settings that say how much is run and measured, not what is learned.
SIZES = ("steps", "evaluations", "test_episodes", "curve_episodes", "best_episodes", "keep")


@dataclass(frozen=True)
class Settings:
    steps: int = 2_000_000
    evaluations: int = 100
    test_episodes: int = 10  #: in the last evaluation
    curve_episodes: int = 2  #: in each of the others
    best_episodes: int = 50  #: in the second test of the best evaluation's policy
    keep: str = "policy"  #: or "checkpoint", from which a longer run goes on
    max_steps: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    version: str | None = None
    discount: float = 0.99
    batch_size: int = 64
    replay_size: int = 1_000_000

    @property
    def evaluation_steps(self) -> list[int]:
        return [number * self.steps // self.evaluations for number in range(1, self.evaluations + 1)]

    @property
    def replay_slots(self) -> int:
        """An episode takes one slot more than it has steps, so a short run fills at most twice its length."""
        return min(self.replay_size, 2 * self.steps)


@dataclass(frozen=True)
class DDPGSettings(Settings):
    sigma: float = 0.2  #: of the noise, for actions in [−1, 1]
    draws: int = 10
    hidden: int = 64
    actor_rate: float = 1e-4
    critic_rate: float = 1e-3
    critic_l2: float = 1e-2
    tau: float = 0.01
    cycle_steps: int = 100
    cycle_updates: int = 50
    initial_action: float = 0.0  #: what the new actor plays, in (−1, 1)


@dataclass(frozen=True)
class DDQNSettings(Settings):
    steps: int = 50_000_000  #: of 4 frames each
    test_episodes: int = 50
    batch_size: int = 32
    replay_size: int = 10_000
    convolutions: tuple[tuple[int, int, int], ...] = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  #: filters, size, stride
    hidden: tuple[int, ...] = (256,)
    optimiser: str = "adam"
    learning_rate: float = 1e-4
    max_gradient_norm: float | None = 10.0
    clip_rewards: bool = True
    learning_starts: int = 10_000
    update_period: int = 4
    target_period: int = 1_000
    epsilon: float = 0.01  #: at the end of its fall from 1
    epsilon_steps: int = 1_000_000
    test_epsilon: float = 0.001
    alpha: float | None = None  #: None for the same as `epsilon`


#: Young and Tian (2019).
MINATAR = DDQNSettings(
    steps=5_000_000,
    replay_size=100_000,
    convolutions=((16, 3, 1),),
    hidden=(128,),
    optimiser="rmsprop",
    learning_rate=2.5e-4,
    max_gradient_norm=None,
    clip_rewards=False,
    learning_starts=5_000,
    update_period=1,
    epsilon=0.1,
    epsilon_steps=100_000,
)
#: For every other environment. No paper fixes these.
TEXTBOOK = DDQNSettings(
    steps=100_000,
    test_episodes=10,
    batch_size=64,
    replay_size=100_000,
    convolutions=(),
    hidden=(64, 64),
    learning_rate=1e-3,
    clip_rewards=False,
    learning_starts=1_000,
    update_period=1,
    target_period=500,
    epsilon=0.05,
    epsilon_steps=10_000,
)

TASKS = ("Ant", "HalfCheetah", "Hopper", "Humanoid", "InvertedPendulum", "Walker2d")
GAMES = ("Breakout", "FishingDerby", "Frostbite", "Qbert", "Riverraid")
PAPER_SIZES = {f"{task}-v5": {"trials": 10, "steps": DDPGSettings.steps} for task in TASKS}
# The number of seeds on Atari is not known.
PAPER_SIZES |= {f"{game}NoFrameskip-v4": {"steps": DDQNSettings.steps} for game in GAMES}
#: Walker2d-v5 has another model than the paper's v2, which Gymnasium still ships.
PAPER_OPTIONS = {"Walker2d-v5": {"xml_file": "walker2d.xml"}}


def defaults_for(learner: str, family: str) -> Settings:
    if learner == "ddpg":
        return DDPGSettings()
    return {"atari": DDQNSettings(), "minatar": MINATAR}.get(family, TEXTBOOK)


def widths(name: str, value: Any) -> tuple[int, ...]:
    return tuple(whole(name, item, high=10**4) for item in several(value))


def layers(name: str, value: Any) -> tuple[tuple[int, ...], ...]:
    rows = parse(value)
    if not isinstance(rows, tuple) or any(len(widths(name, row)) != 3 for row in rows):
        raise ValueError(f"{name} must hold (filters, size, stride) for each layer, not {value!r}")
    return tuple(widths(name, row) for row in rows)


#: By a setting's name or, failing that, its type.
CHECKS: dict[Any, Check] = {
    int: partial(whole, high=10**9),
    float: probability,
    bool: flag,
    tuple[int, ...]: widths,
    "max_steps": optional(whole),
    "options": keywords,
    "version": code_name,
    "keep": partial(choice, known=("policy", "checkpoint")),
    "sigma": partial(number, low=0),
    "critic_l2": partial(number, low=0),
    "initial_action": partial(number, low=-0.999, high=0.999),
    "convolutions": layers,
    "optimiser": partial(choice, known=("adam", "rmsprop")),
    "max_gradient_norm": optional(positive),
    "learning_starts": partial(whole, low=0),
    "epsilon_steps": partial(whole, low=0),
    "alpha": optional(probability),
}


def adjusted(defaults: Settings, changes: dict[str, Any]) -> Settings:
    """A copy with some settings replaced, each checked and read as people type it."""
    checks = {item.name: CHECKS.get(item.name) or CHECKS[item.type] for item in fields(defaults)}
    settings = changed(defaults, checks, changes)
    if "evaluations" not in changes:
        settings = replace(settings, evaluations=min(settings.evaluations, settings.steps))
    if settings.steps < settings.evaluations:
        raise ValueError(f"steps must be at least evaluations, {settings.evaluations}, not {settings.steps}")
    if settings.replay_size < settings.batch_size:
        raise ValueError(f"replay_size must be at least batch_size, {settings.batch_size}, not {settings.replay_size}")
    return settings
