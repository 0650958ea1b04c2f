"""The settings of a tabular experiment, and their checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from rso.exploration import RULES, TEST_POLICIES
from rso.parameters import (
    Check,
    changed,
    choice,
    flag,
    keywords,
    number,
    one_or_many,
    optional,
    parse,
    policy,
    positive,
    probability,
    whole,
)
from rso.store.keys import code_name

#: A number, or a function of the episode's number, which counts from 0.
Schedule = float | Callable[[int], float]

#: For each kind of score: its name on an axis, and whether less is better.
SCORES = {
    "return": ("return", False),
    "penalised_return": ("return with the last step's penalty", False),
    "steps_to_goal": ("steps per episode", True),
    "steps_survived": ("steps per episode", False),
}


@dataclass(frozen=True)
class TabularSettings:
    """Everything about a trial but its method and seed. The defaults are a textbook's; docs/api.md explains each."""

    episodes: int = 1_000
    steps: int | None = None
    checkpoints: int = 50
    test_episodes: int = 100
    max_steps: int | None = None

    learning_rate: Schedule = 0.1
    visit_decay: float = 0.0
    discount: float = 0.99
    initial_q: float = 0.0

    exploration: str = "epsilon_greedy"
    epsilon: Schedule | tuple[float, ...] = 0.1
    temperature: Schedule = 1.0
    alpha: float | tuple[float, ...] | None = None
    base_policy: tuple[Any, ...] | None = None
    test_policy: str = "greedy"

    bins: int | tuple[int | None, ...] | None = None
    ranges: tuple[tuple[float, float] | None, ...] | None = None

    first_update: str = "ordinary"
    last_reward: float | None = None
    terminal_reward: float | None = None
    bootstrap_terminal: bool = False

    score: str = "return"
    window: int | None = None
    simulator: str = "compiled"
    options: Mapping[str, Any] = field(default_factory=dict)
    version: str | None = None

    @property
    def functions(self) -> list[Callable[[int], float]]:
        """The schedules that aren't constant."""
        return [value for value in (self.learning_rate, self.epsilon, self.temperature) if callable(value)]

    def changed(self, **settings: Any) -> "TabularSettings":
        """A copy with some settings replaced, each checked and read as people type it."""
        new = changed(self, CHECKS, settings)
        if "episodes" not in settings:
            return new
        if "steps" in settings and new.steps:
            raise ValueError("give the length of training as episodes or as steps, not both")
        return replace(new, steps=None)

    def described(self) -> dict[str, Any]:
        """The settings in JSON's types, with each schedule by its name."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: getattr(value, "__name__", value) for name, value in values.items()}


def scheduled(check: Check) -> Check:
    return lambda name, value: value if callable(value) else check(name, value)


def intervals(name: str, value: Any) -> tuple[Any, ...]:
    pairs = parse(value)
    if not isinstance(pairs, tuple) or any(pair is not None and np.shape(pair) != (2,) for pair in pairs):
        raise ValueError(f"{name} must hold a (low, high) pair or None for each dimension, not {value!r}")
    clean = tuple(pair and (number(name, pair[0]), number(name, pair[1])) for pair in pairs)
    if any(pair and pair[0] >= pair[1] for pair in clean):
        raise ValueError(f"each of {name} must have its low end first and below its high end, not {value!r}")
    return clean


CHECKS: dict[str, Check] = {
    "episodes": partial(whole, high=10**7),
    "steps": optional(partial(whole, high=10**8)),
    "checkpoints": partial(whole, high=10**4),
    "test_episodes": partial(whole, low=0, high=10**7),
    "max_steps": optional(partial(whole, high=10**6)),
    "learning_rate": scheduled(probability),
    "visit_decay": probability,
    "discount": probability,
    "initial_q": number,
    "exploration": partial(choice, known=RULES),
    "epsilon": scheduled(one_or_many(probability)),
    "temperature": scheduled(positive),
    "alpha": optional(one_or_many(probability)),
    "base_policy": optional(policy),
    "test_policy": partial(choice, known=TEST_POLICIES),
    "bins": one_or_many(optional(whole)),
    "ranges": optional(intervals),
    "first_update": partial(choice, known=("ordinary", "reward")),
    "last_reward": optional(number),
    "terminal_reward": optional(number),
    "bootstrap_terminal": flag,
    "score": partial(choice, known=SCORES),
    "window": optional(whole),
    "simulator": partial(choice, known=("compiled", "gymnasium")),
    "options": keywords,
    "version": code_name,
}
