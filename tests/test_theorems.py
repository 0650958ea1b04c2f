"""What the two theory notebooks rely on, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import rso
from rso import exact
from support import gap_limits
from support.alpha_optimal import alpha_optimal, exploration_cost, mixed_value, optimal_value
from support.assumptions import checked
from support.distributions import Distribution, convexly_larger, no_less_variance, same_mean, stochastically_larger
from support.gaussian_noise import ACTIONS, gaussian, rise, trade_off, two_states, wavy
from support.surrogate_rates import one_state_run

#: The second action is worse by 1.
ONE_STATE = rso.MDP.from_arrays([[[1], [1]]], [[0, -1]], 0.9)


def test_an_example_outside_its_theorem_is_refused():
    assert list(checked({"γ < 1": True, "β ≥ 0": [True, True]}).index) == ["γ < 1", "β ≥ 0"]
    for outcomes in (False, [True, False], []):
        with pytest.raises(ValueError, match="assumes β ≥ 0"):
            checked({"γ < 1": True, "β ≥ 0": outcomes})


def test_moments_and_orders():
    wide, narrow, low = (Distribution.like(stats.uniform(*shape)) for shape in ((0, 2), (0.5, 1), (0, 1)))
    assert (wide.mean, wide.variance) == pytest.approx((1, 1 / 3), abs=1e-6)
    assert convexly_larger(wide, narrow) and not convexly_larger(narrow, wide)
    assert not convexly_larger(wide, low)
    assert stochastically_larger(wide, low) and not stochastically_larger(low, wide)
    assert not stochastically_larger(wide, narrow) and not stochastically_larger(narrow, wide)


def test_more_variance_is_not_convex_order():
    halves, rare_zero = Distribution.of(0.5, 1.5), Distribution.of(0, *[10 / 9] * 9)
    assert rare_zero.variance == pytest.approx(1 / 9)
    assert same_mean(halves, rare_zero) and no_less_variance(halves, rare_zero)
    assert not no_less_variance(rare_zero, halves)
    assert not convexly_larger(halves, rare_zero)


def test_the_gap_after_a_few_sweeps_has_the_derived_moments():
    betas, mean, variance = Distribution.of(0, 0, 1.5), 1, 0
    for _ in range(3):  # g ← 1 + β g, where β has mean 1/2 and variance 1/2
        mean, variance = 1 + mean / 2, 3 / 4 * variance + mean**2 / 2
    q = gap_limits.tables_after(ONE_STATE, betas, 3, [0, -1])
    assert (-q.mean[0, 1], q.variance[0, 1]) == pytest.approx((mean, variance))


def test_the_least_late_gaps_in_bellemares_cake_mdp():
    gamma, epsilon = 0.9, 0.1
    bad = -2 * (1 + epsilon) / gamma * (1 - gamma)
    cake = rso.MDP.from_arrays([[[0.5, 0.5], [1, 0]], [[0, 1], [0, 1]]], [[1, 0], [bad, bad]], gamma)
    for name, gap in {"bellman": epsilon, "advantage": epsilon / (1 - 0.9), "uniform_0_2": epsilon}.items():
        assert gap_limits.least_late_gaps(exact.iterate(cake, name, 20_000))[0, 0] == pytest.approx(gap, rel=0.01)


def test_renumbering_sorts_the_optimal_values():
    mdp = rso.MDP.random(5, 4, seed=1)
    assert exact.solve(gap_limits.optimal_action_first(mdp)) == pytest.approx(-np.sort(-exact.solve(mdp)))


@pytest.mark.parametrize(
    ("table", "complies"),
    [([0, -1], True), ([0, -5], True), ([0, -0.9], False), ([0.1, -1], False), ([-1, 0], False)],
)
def test_compliance_needs_the_optimal_value_and_no_smaller_gap(table, complies):
    assert gap_limits.complies(np.full((4, 1, 2), table), np.array([[0, -1]])) == complies


def test_a_slow_case_runs_on_and_a_failing_one_is_reported(monkeypatch):
    monkeypatch.setattr(gap_limits, "DOUBLINGS", 4)
    optima, starts = np.array([[[0, -1]]] * 2), np.array([[[0, -1]], [[-300, 0]]])
    slow = gap_limits.settle([ONE_STATE] * 2, optima, rso.RSO(1), starts, 100, seed=0)
    assert slow.complies.all()
    assert list(slow.sweeps) == [100, 800]  # the wrong lead of 300 shrinks by 1 in each sweep
    failing = gap_limits.settle([ONE_STATE] * 2, optima, rso.RSO(1.1), starts, 100, seed=0)
    assert list(failing.complies) == [True, False]


def test_the_bias_of_exploring_in_one_state():
    best, policy = alpha_optimal(ONE_STATE, 0.3)
    assert policy.tolist() == [[1, 0]]
    assert optimal_value(ONE_STATE) - best == pytest.approx(0.3 / 2 / (1 - 0.9))
    assert mixed_value(ONE_STATE, policy, 0.1, [0, 1]) == pytest.approx(-0.1 / (1 - 0.9))
    assert exploration_cost(ONE_STATE, [0.75, 0.25]) == pytest.approx(0.25)


def test_gaussian_noise_on_the_grid():
    chances = gaussian(0.33, 0.4)
    assert (chances @ ACTIONS, chances @ (ACTIONS - 0.33) ** 2) == pytest.approx((0.33, 0.4**2), abs=1e-4)
    assert gaussian(3, 1)[-1] == pytest.approx(0.5, abs=0.01)


def test_slopes_and_visits_of_a_ramp():
    line = two_states(rise(0, 2), 3 * rise(0, 2), 0.9)
    assert line.slopes == pytest.approx((3 / 2, 2 / 2))
    # The mean 0.5 leads to the second state three times in four.
    assert line.visits(gaussian([0.5, 0.5], 0.05)) == pytest.approx([0.5 + 9 * 0.25, 0.5 + 9 * 0.75])


def test_random_waves_are_lipschitz_and_bounded():
    line = wavy(np.random.default_rng(0), 0.9)
    assert 0 <= line.rewards.min() < line.rewards.max() <= 1
    assert 0 < line.slopes[0] <= 1 and 0 < line.slopes[1] <= 4


def test_small_noise_costs_a_tent_its_mean_absolute_value():
    tent = two_states(np.zeros(len(ACTIONS)), 2 - np.minimum(abs(ACTIONS), 1), 0.9)
    case = trade_off(tent, 0.2, 0)
    assert case.loss == pytest.approx(np.sqrt(2 / np.pi) * 0.2 / (1 - 0.9), rel=1e-3)
    assert case.bound(0.5) == pytest.approx(0.5 * 0.2 / (1 - 0.9))


def test_both_terms_of_theorem_8_on_a_ramp():
    ramp = rise(0, 6)
    case = trade_off(two_states(ramp, ramp, 0.5), 2, np.array([2, -2]))  # the mean goes from 3 to −3
    assert case.bias == pytest.approx((0.5 / 6 + 0.5 * 2 / 6) * 2 / 0.5**2)
    assert case.sensitivity == pytest.approx(0.5 * 2 * (6 / 2 / 2) / 0.5)
    assert case.loss == pytest.approx((1 - 2 / np.sqrt(2 * np.pi) / 6) / 0.5, rel=1e-3)


def test_a_rate_by_played_action_weighs_the_two_rewards_alike():
    by_action = one_state_run([1, 0], 0.2, lambda rate, step: rate, 20_000, seed=0)
    by_state = one_state_run([1, 0], 0.2, lambda rate, step: 1 / step, 20_000, seed=0)
    assert by_action.played.mean() == pytest.approx(0.1, abs=0.01)
    assert by_action.q_alpha.iloc[-1] == pytest.approx(0.5, abs=0.02)
    assert by_state.q_alpha.iloc[-1] == pytest.approx(0.9, abs=0.01)
