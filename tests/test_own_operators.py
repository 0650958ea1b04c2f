"""A user's operator, β and schedules do what they say, and a slip gets a short message."""

import random

import cloudpickle
import numpy as np
import pytest
from scipy import stats
from toys import ALONE, Pay

import rso

GRID = rso.MDP.from_grid("....\nSCCG")


def run(operator, **changes):
    return rso.run(GRID, operator, **ALONE | {"episodes": 5, "max_steps": 20, "test_episodes": 0} | changes)


def clips(t):
    return t.reward - np.clip(t.value - t.q, 0, 1)


def mixes(t):
    return max([t.q, t.row][:1])


def formats(t):
    print(f"{t.q:.2f}")
    return t.q


def forgets(t):
    t.reward + t.q


def sometimes_forgets(t):
    if t.q > 0:
        return t.reward


def misspells(t):
    return t.reward + t.next_val


def shifts(t):
    row = t.next_row
    row -= row.max()
    return t.reward


def writes_later(t):
    if t.update > 5:
        t.row[0] = 1
    return t.reward


def overreaches(t):
    return t.row[t.action + 1]


@pytest.mark.parametrize(
    ("operator", "line", "advice"),
    [
        (clips, "np.clip(t.value", "min(max(x, low), high)"),
        (mixes, "max([t.q", "in place of a list"),
        (formats, 'print(f"', "Leave text out"),
        (forgets, "def forgets", "`return`"),
        (sometimes_forgets, "def sometimes_forgets", "`return`"),
        (misspells, "t.next_val", "Did you mean 'next_value'"),
        (shifts, "row -= row.max()", "t.next_row.copy()"),
        (writes_later, "t.row[0] = 1", "t.next_row.copy()"),
        (overreaches, "def overreaches", "len(t.row) - 1"),
    ],
)
def test_a_slip_gets_three_lines_with_the_users_own_and_what_to_write(operator, line, advice):
    with pytest.raises((TypeError, IndexError)) as caught:
        run(operator)
    headline, place, last = str(caught.value).splitlines()
    assert operator.__name__ in headline and line in place and advice in last
    assert caught.value.__suppress_context__


def test_the_rows_are_read_only_when_interpreted_too():
    with pytest.raises(ValueError, match="read-only"):
        run(writes_later, simulator="gymnasium")


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "operator",
    [
        lambda t: np.random.uniform(),
        lambda t: random.random(),
        lambda t: GENERATOR.random(),
        lambda t: stats.norm.rvs(),
        rso.RSO(lambda updates: np.random.random(len(updates))),
    ],
)
def test_randomness_outside_the_trials_seed_is_refused(operator):
    with pytest.raises(ValueError, match=r"read t\.beta instead"):
        run(operator)


@pytest.mark.parametrize(
    ("beta", "mean", "spread"),
    [
        (stats.abs(stats.Normal(mu=0.5, sigma=0.01)), 0.5, 0.01),
        (stats.truncate(stats.Normal(mu=3, sigma=0.1), lb=0), 3, 0.1),
        (stats.Uniform(a=0.5, b=1.5), 1, 12**-0.5),
        (stats.bernoulli(0.5, loc=0.5), 1, 0.5),
        (stats.rv_discrete(values=([0.25, 1.25], [0.5, 0.5])), 0.75, 0.5),
        (stats.expon, 1, 1),
        (stats.rv_histogram(([1], [0, 2])), 1, 3**-0.5),
    ],
)
def test_a_distribution_is_drawn_rightly_also_after_the_way_to_a_worker(beta, mean, spread):
    betas = cloudpickle.loads(cloudpickle.dumps(rso.RSO(beta).betas))
    values = betas.block(0, np.random.default_rng(0))
    assert (values.mean(), values.std()) == pytest.approx((mean, spread), rel=0.04)


def test_a_distribution_without_its_parameters_is_refused():
    with pytest.raises(ValueError, match="needs its parameters"):
        rso.RSO(stats.gamma)


def test_a_run_in_steps_asks_its_schedule_only_for_episodes_that_it_may_reach():
    class Rates:
        def __call__(self, episode):
            assert episode < 5_000
            return 1 / (1 + episode)

    class Counting(Pay):
        """Episodes take 30 steps, and the last step of the nth pays n."""

        steps = 0

        def step(self, action):
            self.steps += 1
            last = self.steps % 30 == 0
            return 0, last * self.steps / 30, last, False, {}

    def only_at_the_end(t):
        return t.reward if t.discount == 0 else t.q

    settings = {"steps": 90_000, "learning_rate": Rates(), "epsilon": 1, "base_policy": (1, 0), "test_episodes": 1}
    runs = rso.run(Counting, only_at_the_end, **ALONE, **settings)
    assert runs.q("only_at_the_end")[0, 0] == pytest.approx((1 + 3_000) / 2)  # these rates give the mean pay


def test_the_test_explores_as_the_last_episode_of_training_did():
    settings = {
        "steps": 100,
        "max_steps": 10,
        "test_episodes": 20,
        "test_policy": "exploring",
        "base_policy": (0, 1, 0, 0),
    }
    runs = rso.run(GRID, "bellman", epsilon=lambda episode: float(episode < 200), learning_rate=0, **ALONE | settings)
    assert runs.scores.test[0] == runs.retest().test[0] == -1  # always to the right, over the cliff
