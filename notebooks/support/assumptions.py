"""A counter-example counts only if it meets every assumption of its theorem."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def checked(assumptions: Mapping[str, Any]) -> pd.DataFrame:
    """A table of assumptions in the paper's words. Each comes with the outcomes of its checks, and all must pass."""
    for words, outcomes in assumptions.items():
        if not (np.size(outcomes) and np.all(outcomes)):
            raise ValueError(f"the example is outside the theorem, which assumes {words}")
    return pd.DataFrame({"our example": "meets it"}, pd.Index(list(assumptions), name="the paper assumes"))
