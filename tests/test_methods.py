"""Methods with settings of their own, and operators with parameters."""

import math

import numpy as np
import pytest
import scipy.stats
from helpers import assert_same

import rso
from rso import MDP, exact
from rso.jit import compiling

WORLD = MDP.random(5, 3, 0, discount=0.7)
SMALL = {"trials": 2, "episodes": 30, "max_steps": 20, "test_episodes": 3, "n_jobs": 1}
INTERPRETED = SMALL | {"simulator": "gymnasium"}


@rso.operator(beta=1)
def clipped(t, limit=3.0):
    return t.reward + t.discount * t.next_value - t.beta * min(t.value - t.q, limit)


@rso.operator(beta=1)
def clipped_at_a_tenth(t):
    return t.reward + t.discount * t.next_value - t.beta * min(t.value - t.q, 0.1)


def squashed(t, scale=0.5):
    return t.reward + t.discount * t.next_value - scale * np.tanh(t.value - t.q) + 0 * math.exp(-abs(t.q))


def test_a_methods_own_settings_give_the_trials_of_a_run_with_those_settings():
    own = {"learning_rate": "0.5", "initial_q": 2, "exploration": "Softmax"}
    mixed = rso.run(WORLD, ["bellman", rso.method("bellman", name="Ours", **own)], epsilon=0.2, **INTERPRETED)
    assert_same(mixed.select("Ours"), rso.run(WORLD, "bellman", epsilon=0.2, cache=None, **own, **INTERPRETED))
    assert_same(mixed.select("bellman"), rso.run(WORLD, "bellman", epsilon=0.2, cache=None, **INTERPRETED))
    assert mixed.trial("Ours").about.own == {"learning_rate": 0.5, "initial_q": 2, "exploration": "softmax"}
    np.testing.assert_allclose(mixed.retest().test, mixed.scores.test)


def test_a_retest_holds_over_a_methods_own_settings_and_keeps_its_bins():
    methods = ["bellman", rso.method("bellman", name="coarse", bins=2, epsilon=0.3)]
    runs = rso.run(WORLD, methods, bins=5, **INTERPRETED)
    assert runs.q("coarse").shape == (2, 3)
    at_random = runs.retest(test_policy="exploring", epsilon=1).groupby("method").test.mean()
    assert at_random["coarse"] == at_random["bellman"]


def test_own_settings_hold_over_the_runs_and_survive_saving(tmp_path):
    methods = [rso.method(clipped, learning_rate=0.5, limit=0.1), clipped]
    runs = rso.run(WORLD, methods, learning_rate=0.2, limit=9, **INTERPRETED)
    assert runs.methods == ["clipped (learning_rate=0.5, limit=0.1)", "clipped"]
    assert_same(runs.select(runs.methods[0]), rso.run(WORLD, clipped_at_a_tenth, learning_rate=0.5, **INTERPRETED))
    runs.save(tmp_path / "saved")
    assert rso.load(tmp_path / "saved").trial("clipped").about.own == {"limit": 9}


def test_a_new_value_of_a_parameter_is_used_and_compiles_nothing():
    first = rso.run(WORLD, clipped, **SMALL)
    kernels = {key: len(kernel.overloads) for key, kernel in compiling._kernels.items()}
    swept = rso.sweep(WORLD, [clipped], "limit", [0.1, 1, "3"], **SMALL)
    edited = rso.run(WORLD, with_default(0.1), **SMALL)
    assert {key: len(kernel.overloads) for key, kernel in compiling._kernels.items()} == kernels
    assert_same(swept.runs[3], first)
    assert_same(swept.runs[0.1], rso.run(WORLD, clipped_at_a_tenth, **INTERPRETED))
    assert_same(edited, swept.runs[0.1])
    assert not np.array_equal(first.q("clipped"), edited.q("clipped"))


def with_default(value):
    @rso.operator(beta=1)
    def clipped(t, limit=value):
        return t.reward + t.discount * t.next_value - t.beta * min(t.value - t.q, limit)

    return clipped


def test_whole_numbers_stay_whole_and_other_defaults_are_left_alone():
    def mixed(t, weights=(0.25, 0.75), terms=2, *, bonus=0.0):
        total = bonus
        for index in range(terms):
            total += weights[index]
        return total

    methods = [mixed, rso.method(mixed, name="changed", terms=1.0, bonus=3)]
    runs = rso.run(WORLD, methods, learning_rate=1, epsilon=1, **SMALL)
    assert (runs.q("mixed") == 1).all() and (runs.q("changed") == 3.25).all()


def test_beta_is_a_parameter_of_the_operators_that_have_one():
    swept = rso.sweep(WORLD, ["bellman", "advantage"], "beta", [0, 1, scipy.stats.uniform(0, 2)], **INTERPRETED)
    plain = rso.run(WORLD, ["bellman", "constant_1", "uniform_0_2"], **INTERPRETED)
    for runs, name in zip(swept.runs.values(), plain.methods, strict=True):
        np.testing.assert_array_equal(runs.q("advantage"), plain.q(name))
        np.testing.assert_array_equal(runs.q("bellman"), plain.q("bellman"))


def with_temperature(t, temperature=1.0):
    return t.reward * temperature


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rso.method(clipped, limt=1), "Did you mean 'limit'"),
        (lambda: rso.method("bellman", limit=1), "unknown parameter 'limit'"),
        (lambda: rso.method(clipped, limit="wide"), "limit must be a finite number"),
        (lambda: rso.method("bellman", learning_rate=2), "between 0 and 1"),
        (lambda: rso.method("bellman", episodes=5), "must be the same for all methods"),
        (lambda: rso.method("bellman", beta=0.5), "has no β"),
        (lambda: rso.method("bellman", alpha=0.5), "pass learning_rate"),
        (lambda: rso.method(with_temperature, temperature=2), "both a setting and a parameter"),
        (lambda: "baseline", "unknown method 'baseline'"),
    ],
)
def test_slips_are_named_before_any_work(make, message, computed):
    with pytest.raises(ValueError, match=message):
        rso.run(WORLD, ["consistent", make()], **INTERPRETED)
    assert not computed


def test_exact_iteration_takes_an_operators_parameters():
    # One state, whose actions pay 1 and 0 and end nothing: the second trails by 1 plus what the operator takes off.
    mdp = MDP.from_arrays(np.ones((1, 2, 1)), [[1.0, 0.0]], 0.5)
    for limit in (3.0, 0.25):
        q = exact.iterate(mdp, rso.method(clipped, limit=limit), 80)[-1]
        np.testing.assert_allclose(q, [[2, 1 - limit]])
    gap = exact.gaps(exact.iterate(mdp, squashed, 80)[-1])[0, 1]
    assert gap == pytest.approx(1 + 0.5 * np.tanh(gap))
    learned = rso.run(mdp, squashed, epsilon=1, learning_rate=0.5, **SMALL).q("squashed")
    np.testing.assert_allclose(learned, [[2, 2 - gap]], atol=1e-6)
    with pytest.raises(ValueError, match="takes an operator and its parameters"):
        exact.iterate(mdp, rso.method(clipped, learning_rate=0.5), 1)
