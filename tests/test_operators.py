import math

import numpy as np
import pytest
from scipy import stats

import rso
from rso.betas import as_betas
from rso.methods import named_operators

SMALL = {"trials": 1, "episodes": 60, "test_episodes": 2}


def transition(**changes):
    row, next_row = np.array([1.0, 4.0]), np.array([9.0, 10.0])
    return rso.Transition(2.0, 0.5, 1.0, 4.0, 9.0, 10.0, 0.5, 0, row, next_row, False, 0, 0)._replace(**changes)


@pytest.mark.parametrize(
    ("name", "changes", "target"),
    [
        ("bellman", {}, 2 + 5),
        ("consistent", {}, 2 + 5),
        ("consistent", {"same_state": True}, 2 + 0.5),
        ("constant_1", {}, 2 + 5 - 0.5 * 3),
        ("constant_1", {"q": 4.0}, 2 + 5),
        ("persistent_advantage", {}, 2 + 4.5),
        ("persistent_advantage", {"next_q": 0.0}, 2 + 5 - 0.5 * 3),
    ],
)
def test_targets_worked_by_hand(name, changes, target):
    assert named_operators()[name](transition(**changes)) == target


@pytest.mark.parametrize(
    ("name", "lowest", "mean", "variance"),
    [
        ("uniform_0_1", 0, 0.5, 1 / 12),
        ("uniform_0_2", 0, 1, 1 / 3),
        ("uniform_05_15", 0.5, 1, 1 / 12),
        ("beta_2_3", 3 / 5, 1, 1 / 25),
        ("beta_2_7", 7 / 9, 1, 7 / 405),
        ("pareto_2", 0, 1, None),
        ("pareto_3", 0.5, 1, None),
        ("alternating", 0.5, 1, 1 / 4),
        ("constant_1", 1, 1, 0),
    ],
)
def test_the_papers_sequences(name, lowest, mean, variance):
    values = named_operators()[name].betas.block(0, np.random.default_rng(0), 400_000)
    assert (values.min(), values.mean()) == pytest.approx((lowest, mean), abs=0.02)
    if variance is None:  # too heavy a tail to estimate it: P(X > 2) = 2^-shape before the shift
        assert (values > lowest + 1).mean() == pytest.approx(2.0 ** -int(name[-1]), abs=0.003)
    else:
        assert values.var() == pytest.approx(variance, rel=0.01)


def test_schedules_follow_the_update_number():
    rng = np.random.default_rng(0)
    assert as_betas([1, 2, 3]).block(4, rng, 4).tolist() == [2, 3, 1, 2]
    assert as_betas(lambda k: 1 / (1 + k)).block(1, rng, 3).tolist() == [1 / 2, 1 / 3, 1 / 4]
    values = as_betas({0: stats.uniform(0, 1), 20_000: stats.Uniform(a=1, b=2)}).block(16_384, rng)
    assert values[:3_616].max() < 1 <= values[3_616:].min()


def test_the_learner_hands_each_update_its_own_beta():
    @rso.operator(beta=lambda k: k % 1_000 / 1_000)
    def checking(t):
        return t.reward if t.beta == t.update % 1_000 / 1_000 else math.nan

    runs = rso.run("mountain_car", checking, trials=1, episodes=1_200)
    assert not runs.scores.diverged[0]


def test_a_users_copy_of_an_operator_gives_the_same_bits():
    def gap(t):
        return t.row.max() - t.row[t.action]

    @rso.operator(beta=[0.5, 1.5])
    def mine(t):
        return t.reward + t.discount * np.max(t.next_row) - t.beta * gap(t)

    runs = rso.run("cart_pole", ["alternating", mine], **SMALL)
    np.testing.assert_array_equal(runs.q("alternating"), runs.q(mine))


def test_an_operator_may_allocate_and_call_another():
    bellman = named_operators()["bellman"]

    def mellowmax(t):
        soft = t.next_value + np.log(np.mean(np.exp(1e9 * (t.next_row - t.next_value)))) / 1e9
        return bellman(t) + t.discount * (soft - t.next_value) / (1 + t.visits)

    compiled = rso.run("cart_pole", mellowmax, **SMALL)
    interpreted = rso.run("cart_pole", mellowmax, simulator="gymnasium", **SMALL)
    np.testing.assert_allclose(compiled.q("mellowmax"), interpreted.q("mellowmax"))


def test_an_index_outside_the_row_raises():
    with pytest.raises(IndexError):
        rso.run("cart_pole", lambda t: t.row[2 * t.action], **SMALL)
