"""FrozenLake, CliffWalking and Taxi run compiled, through their transition tables, and only where that is right."""

import numpy as np
import pytest

from rso.envs import finite


@pytest.mark.parametrize("count", [1, 2, 3, 65, 66, 500])
def test_a_draw_finds_the_outcome_that_numpys_search_finds(count):
    rng = np.random.default_rng(count)
    chances = rng.random(count) * (rng.random(count) < 0.7)
    chances[count // 2] = 1
    below = finite.cumulative(chances)
    for draw in (0.0, *below[below < 1], *rng.random(200)):
        assert finite.drawn(below, draw) == np.searchsorted(below, draw, side="right")
