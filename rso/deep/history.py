"""What is measured as a deep trial goes on, and the record that it ends with."""

import numpy as np

from rso.store.trial import Record, compact, mean

#: Recorded runs of one revision belong together. It goes up with any change to a run's numbers.
REVISION = 2
#: The paper's training score is the mean of the last so many episodes, which its code notes every so many steps.
WINDOW, LOG_PERIOD = 100, 2_000


def training_curve(scores: np.ndarray, lengths: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """After each number of steps: the mean of the last `WINDOW` episodes, of all if there are fewer, or NaN."""
    ended = np.searchsorted(np.cumsum(lengths, dtype=int), steps, side="right")
    return np.array([mean(scores[max(0, count - WINDOW) : count].astype(float)) for count in ended])


def best_of_curve(scores: np.ndarray, lengths: np.ndarray, steps: int) -> float:
    noted = np.append(np.arange(LOG_PERIOD, steps, LOG_PERIOD), steps)
    return float(np.fmax.reduce(training_curve(scores, lengths, noted)))


class History:
    """How far a trial has come, its evaluations, and the policy of the best of them."""

    saved = (
        "steps",
        "test_steps",
        "diverged_at",
        "seconds",
        "evaluated_at",
        "tests",
        "last_scores",
        "best_step",
        "best_policy",
        "diagnostics",
        "totals",
        "updates",
    )

    def __init__(self, measures: tuple[str, ...]) -> None:
        self.steps, self.test_steps, self.diverged_at, self.seconds = 0, 0, -1, 0.0
        self.evaluated_at: list[int] = []
        self.tests: list[float] = []  # the mean return of each evaluation
        self.last_scores = np.empty(0)
        self.best_step, self.best_policy = 0, np.empty(0, np.float32)
        # The learner's measures, such as its loss: their means between evaluations, and their sums since the last.
        self.measures, self.totals, self.updates = measures, np.zeros(len(measures)), 0
        self.diagnostics: list[np.ndarray] = []

    def add_update(self, step: int, measures: np.ndarray) -> None:
        if np.isfinite(measures[0]):
            self.totals += measures
            self.updates += 1
        else:
            self.diverged_at = step

    def add_evaluation(self, policy: np.ndarray, scores: np.ndarray) -> None:
        """Of equally good evaluations, the latest counts as the best."""
        if not self.tests or scores.mean() >= max(self.tests):
            self.best_step, self.best_policy = self.steps, policy
        self.evaluated_at.append(self.steps)
        self.tests.append(float(scores.mean()))
        self.last_scores = scores
        self.diagnostics.append(self.totals / self.updates if self.updates else np.full(len(self.totals), np.nan))
        self.totals, self.updates = np.zeros(len(self.totals)), 0

    def record(self, episode_scores: list[float], episode_lengths: list[int], best_scores: np.ndarray) -> Record:
        """The fields that docs/deep.md describes."""
        scores, lengths = compact(np.array(episode_scores)), np.array(episode_lengths, np.uint32)
        curve = training_curve(scores, lengths, np.array(self.evaluated_at))
        return {
            "train": curve[-1],
            "test": self.tests[-1],
            "best_train": best_of_curve(scores, lengths, self.steps),
            "best_test": best_scores.mean(),
            "best_step": self.best_step,
            "steps": self.steps + self.test_steps,
            "diverged_at": self.diverged_at,
            "seconds": self.seconds,
            "scores": scores,
            "lengths": lengths,
            "evaluation_steps": np.array(self.evaluated_at),
            "period_scores": curve,
            "period_test_scores": np.array(self.tests),
            "test_scores": self.last_scores,
            "best_test_scores": best_scores,
        } | dict(zip(self.measures, np.transpose(self.diagnostics), strict=True))
