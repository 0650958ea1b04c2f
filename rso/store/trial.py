"""What a trial is: its description, its record, and what it learned. docs/results.md lists the fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rso.parameters import choice

#: A trial's scores and counts, by name.
Record = dict[str, Any]
#: What a trial learned, by name: a tabular trial's `table`, or a deep one's `policy` and `actions`.
Learned = Mapping[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Description:
    """All that a result needs in order to explain itself, in JSON's types."""

    problem: str
    title: str
    learner: str  #: "tabular", "ddqn" or "ddpg"
    settings: dict[str, Any]
    unit: str = "return"
    lower_is_better: bool = False

    paper_size: dict[str, int] = field(default_factory=dict)  #: empty for a problem that is in neither paper
    assumed: bool = False  #: whether the paper's settings are our guess
    changed: list[str] = field(default_factory=list)  #: the settings that aren't the paper's

    method: str = ""
    agent: str = ""  #: the method's update rule, such as "q_learning" or "surrogate"
    beta: str = ""
    #: The settings and parameters that the method was given for itself. `settings` has those in force for this trial.
    own: dict[str, Any] = field(default_factory=dict)
    #: The digests of all that determines the trial, and of what its problem is beyond its name and settings.
    key: str = ""
    problem_key: str = ""
    seed: int = 0
    trial: int = 0

    # Of a table.
    actions: int = 0
    bins: list[int] = field(default_factory=list)
    ranges: list[list[float]] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    starts: dict[str, float] = field(default_factory=dict)  #: the value at which each of an agent's own tables starts

    # Of a deep run.
    revision: int = 0  #: of the deep agents' protocol
    provenance: dict[str, Any] = field(default_factory=dict)  #: the commit and machine of a recorded run

    @property
    def deep(self) -> bool:
        return self.learner != "tabular"

    def phase(self, name: str | None = None) -> str:
        """The name of a phase, checked. By default the test, if there is one."""
        default = "test" if self.settings["test_episodes"] else "train"
        return choice("phase", name or default, ("train", "test"))

    @property
    def sign(self) -> int:
        """The factor that makes a larger score the better one."""
        return -1 if self.lower_is_better else 1


@dataclass
class Trial:
    about: Description
    record: Record
    #: A stored trial reads these from its file when asked, so that hundreds of tables needn't be in memory.
    learned: Learned
    path: Path | None = None

    @property
    def table(self) -> np.ndarray:
        """The visited rows of a tabular trial's table."""
        if self.about.deep:
            raise ValueError("a deep agent has a network, not a table")
        return self.learned["table"]

    @property
    def diverged(self) -> bool:
        return bool(self.record["diverged_at"] >= 0)


def seeds(seed: int, trial: int, *purpose: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(trial, *purpose))


def stream(seed: int, trial: int, *purpose: int) -> np.random.Generator:
    """One of a trial's independent random streams."""
    return np.random.default_rng(seeds(seed, trial, *purpose))


def whole_seed(seed: int, trial: int, *purpose: int) -> int:
    """One of a trial's streams, for the generators that take a plain number as their seed."""
    return int(stream(seed, trial, *purpose).integers(2**31))


def compact(scores: np.ndarray) -> np.ndarray:
    """Whole numbers in the smallest type that holds them, and others in single precision."""
    with np.errstate(all="ignore"):
        for kind in (np.uint8, np.int16):
            if np.array_equal(small := scores.astype(kind), scores):
                return small
        return scores.astype(np.float32)


def mean(values: Any) -> float:
    return float(np.mean(values)) if len(values) else np.nan
