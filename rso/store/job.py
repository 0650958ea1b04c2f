"""A job is one method on one problem. It is all that the runner knows of the tabular and the deep learners."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rso.store.trial import Description, Learned, Record, Trial


class Cancelled(Exception):
    """Ends a trial whose result is no longer wanted."""


class Watch:
    """A running trial's link to whoever waits for it. This one has nobody at its other end."""

    def check(self) -> None:
        """Raise `Cancelled` if the run was stopped."""

    def report(self, steps: int, score: float) -> None:
        """Tell how many steps are done, and the latest training score."""


class Job(ABC):
    about: Description
    #: The `Method` that it runs.
    method: Any
    #: The user's modules that the job draws on.
    homes: frozenset[str] = frozenset()
    #: Why we can't vouch that its trials will be the same tomorrow, if we can't.
    doubt: str | None = None
    #: Whether its trials release the GIL, and so can run in threads.
    threads = False
    #: The steps that each of its trials reports to the `Watch`, or None if they report none.
    steps: int | None = None

    def prepare(self, train: bool = True) -> None:  # noqa: B027 (a job may have nothing to do)
        """Do in the caller whatever must come before the trials, or before tests alone."""

    @abstractmethod
    def run(self, seed: int, trial: int, watch: Watch) -> tuple[Record, Learned]:
        """Train and test."""

    @abstractmethod
    def test(self, trial: Trial, trained_by: "Job | None", watch: Watch) -> np.ndarray:
        """The scores, under this job's settings, of test episodes with what a finished trial learned."""

    def tidy(self, seed: int, trial: int) -> None:  # noqa: B027
        """Delete whatever would have resumed a trial, now that its result is stored."""
