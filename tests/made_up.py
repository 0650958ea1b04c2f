"""Results that were never trained, for tests of what is done with results."""

import numpy as np

from rso.results.runs import Runs
from rso.store.trial import Description, Trial, compact

SETTINGS = {"episodes": 4, "steps": None, "test_episodes": 2, "learning_rate": 0.1, "epsilon": 0.1, "initial_q": 0.0}


def trial(method, number=0, score=0, settings=None, record=None, table=None, **about):
    """A trial whose episodes all have one score."""
    described = {"problem": "toy", "title": "Toy", "learner": "tabular", "actions": 2, "bins": [3]}
    described |= {"endings": ["time limit", "goal"], "settings": SETTINGS | (settings or {})}
    fields = {"train": float(score), "test": float(score), "steps": 6, "diverged_at": -1, "window": 2}
    fields |= {"scores": compact(np.full(4, score)), "test_scores": compact(np.full(2, score))}
    fields |= {"endings": np.array([0, 0, 1, 1], np.uint8), "test_endings": np.array([1, 0], np.uint8)}
    rows = np.array([(1, [1, 2], [3, 4])], [("state", int), ("q", float, 2), ("visits", int, 2)])
    description = Description(method=method, trial=number, **described | about)
    return Trial(description, fields | (record or {}), {"table": rows if table is None else table})


def runs(scores, **about):
    """From {method: the score of each trial}."""
    numbered = [(method, *pair) for method, values in scores.items() for pair in enumerate(values)]
    return Runs([trial(*each, **about) for each in numbered])
