"""The settings of a tabular experiment, and their checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from rso.exploration import RULES, TEST_POLICIES
from rso.parameters import choice, flag, keywords, number, parse, unknown, whole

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
class Protocol:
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

    def changed(self, **settings: Any) -> "Protocol":
        """A copy with some settings replaced, each checked and read as people type it."""
        clean = checked(CHECKS, settings)
        if clean.get("steps") and "episodes" in clean:
            raise ValueError("give the length of training as episodes or as steps, not both")
        if "episodes" in clean:
            clean["steps"] = None
        return replace(self, **clean)

    def described(self) -> dict[str, Any]:
        """The settings in JSON's types, with each schedule by its name."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: getattr(value, "__name__", value) for name, value in values.items()}


Check = Callable[[str, Any], Any]


def checked(checks: dict[str, Check], settings: dict[str, Any]) -> dict[str, Any]:
    """Each setting read as people type it, and checked. An α that is given alone is ε too."""
    for name in settings:
        if name not in checks:
            raise unknown("parameter", name, checks)
    clean = {name: checks[name](name, value) for name, value in settings.items()}
    return clean if clean.get("alpha") is None else {"epsilon": clean["alpha"]} | clean


def optional(check: Check) -> Check:
    return lambda name, value: None if parse(value) is None else check(name, value)


def one_or_many(check: Check) -> Check:
    def each(name: str, value: Any) -> Any:
        parsed = parse(value)
        return tuple(check(name, item) for item in parsed) if isinstance(parsed, tuple) else check(name, value)

    return each


def scheduled(check: Check) -> Check:
    return lambda name, value: value if callable(value) else check(name, value)


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return number(name, value)


def intervals(name: str, value: Any) -> tuple[Any, ...]:
    pairs = parse(value)
    if not isinstance(pairs, tuple) or any(pair is not None and np.shape(pair) != (2,) for pair in pairs):
        raise ValueError(f"{name} must hold a (low, high) pair or None for each dimension, not {value!r}")
    clean = tuple(pair and (number(name, pair[0]), number(name, pair[1])) for pair in pairs)
    if any(pair and pair[0] >= pair[1] for pair in clean):
        raise ValueError(f"each of {name} must have its low end first and below its high end, not {value!r}")
    return clean


def policy(name: str, value: Any) -> tuple[Any, ...]:
    rows = one_or_many(one_or_many(probability))(name, value)
    if len({np.shape(row) for row in np.atleast_1d(np.array(rows, dtype=object))}) != 1:
        raise ValueError(f"every row of {name} must have one probability for each action")
    if np.ndim(rows) == 0 or not np.allclose(np.sum(rows, axis=-1), 1):
        raise ValueError(f"{name} must give each action a probability, and a state's must sum to 1")
    return rows


probability = partial(number, low=0, high=1)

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
}
