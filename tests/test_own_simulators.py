"""`rso.Simulator`: a user's `reset` and `step`, written in a cell."""

import linecache
import math
import pickle

import cloudpickle
import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT, assert_same, examples
from toys import ALONE

import rso
from rso.jit import compiling
from rso.tabular import job as tabular

PUDDLE = examples(ROOT / "docs/environments.md")[0].partition("rso.run")[0]
SMALL = ALONE | {"episodes": 20, "test_episodes": 3, "max_steps": 50}
#: A learner's loop alone, with no second one for tests.
BRIEF = ALONE | {"episodes": 2, "test_episodes": 0}


def cell(text, **scope):
    """Run code as a notebook does, which keeps its lines for tracebacks."""
    name, scope = f"/cells/{abs(hash(text))}.py", {"__name__": "__main__", "np": np, "math": math} | scope
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), scope)
    return scope


def walk(step, start="0.5, 0", above=""):
    """A simulator whose state is a float `x` and a count `n`."""
    text = (
        f"{above}\ndef reset(rng):\n    return {start}\ndef step(state, action, rng):\n    x, n = state\n    {step}\n"
    )
    scope = cell(text)
    return rso.Simulator(scope["reset"], scope["step"], actions=2, states=[(0, 1), 3], name="walk")


def test_the_manuals_puddle_world_pays_what_is_worked_out_by_hand():
    step, rng = cell(PUDDLE)["step"], np.random.default_rng(0)
    for start, reward, terminated in [
        ((0.1, 0.1), -1, False),
        ((0.15, 0.75), -41, False),  # to the middle line of one puddle
        ((0.4, 0.35), -21, False),  # to 0.05 beyond the end of the other's
        ((0.4, 0.75), -81, False),
        ((0.92, 0.95), -1, True),
    ]:
        state, *outcome = step(start, 1, rng, noise=0)
        assert state == pytest.approx((start[0] + 0.05, start[1])) and outcome == [pytest.approx(reward), terminated]


def test_compiled_trials_equal_those_on_the_gymnasium_view_and_an_option_compiles_nothing(monkeypatch):
    puddle, trials = cell(PUDDLE)["puddle"], []
    monkeypatch.setattr(compiling, "_kernels", {})
    for options in ({}, {"noise": 0}, {"noise": " 0.05"}):
        trials.append(rso.run(puddle, "bellman", options=options, **SMALL))
        assert_same(trials[-1], rso.run(puddle, "bellman", options=options, simulator="gymnasium", **SMALL))
    assert len({runs.scores.train[0] for runs in trials}) == 3
    assert [len(kernel.signatures) for kernel in compiling._kernels.values()] == [1, 1]  # to train and to test
    assert trials[0].retest(simulator="gymnasium").test[0] == trials[0].scores.test[0]
    assert rso.sweep(puddle, "bellman", "bins", [4, 6], **SMALL).runs[6].q("bellman").shape == (6, 6, 4)


def test_a_chain_is_learned_to_its_values_in_closed_form():
    def step(state, action, rng):
        there = state + 1 if action else 0
        return there, there == 3, there == 3

    chain = rso.Simulator(lambda rng: 0, step, actions=2, states=4)
    settings = BRIEF | {"episodes": 200, "learning_rate": 1, "epsilon": 1, "discount": 0.5}
    expected = [[0.125, 0.25], [0.125, 0.5], [0.125, 1], [0, 0]]
    assert rso.run(chain, "bellman", **settings).q("bellman").tolist() == expected


def test_a_state_takes_its_declared_types():
    own = walk("return (x + 0.3, PLACES[n]), n, x > 0.5", start="0, 1.0", above="PLACES = np.array([1.0, 2.0, 0.0])")
    runs = rso.run(own, "bellman", **BRIEF)
    assert runs.scores.train[0] == 1 + 2 + 0
    assert np.argwhere(runs.q("bellman", table="visits").any(axis=-1)).tolist() == [[0, 1], [3, 2], [6, 0]]


EDITABLE = """
import numba
PAY = np.array([1.0])
@numba.njit
def helper():
    return PAY[0]
def reset(rng):
    return 0
def step(state, action, rng):
    return 0, helper(), True
"""


def paid(scope, **settings):
    own = rso.Simulator(scope["reset"], scope["step"], actions=1, states=1)
    return rso.run(own, "bellman", **BRIEF | {"cache": "build/trials"} | settings).scores.train[0]


def test_an_edit_to_a_global_a_helper_or_the_step_takes_effect_and_nothing_else_does(computed):
    scope = cell(EDITABLE)
    assert scope["helper"]() == paid(scope) == paid(cell("# a comment" + EDITABLE)) == 1 and len(computed) == 1
    scope["PAY"][0] = 2
    assert paid(scope) == 2
    exec("def helper(): return 3", scope)
    assert paid(scope) == 3
    exec("def step(state, action, rng): return 0, -helper(), True", scope)
    assert paid(scope) == -3


def test_code_that_we_cannot_vouch_for_shares_neither_trials_nor_loops_unless_it_has_a_version():
    own = walk("return state, os.SEEK_END, True", above="import os")
    jobs = [tabular.jobs(own, "bellman", {"version": version})[0] for version in (None, None, "v1", "v1", "v2")]
    assert "it uses os" in jobs[0].doubt
    for keys in ([job.about.key for job in jobs], [job.phases.test.code_key for job in jobs]):
        assert len(set(keys)) == 4 and keys[2] == keys[3]


def test_worker_processes_give_the_bits_of_threads():
    puddle, settings = cell(PUDDLE)["puddle"], SMALL | {"trials": 2}
    with joblib.parallel_config(backend="loky"):
        remote = rso.run(puddle, "bellman", **settings | {"n_jobs": 2})
    assert_same(remote, rso.run(puddle, "bellman", **settings))


def test_the_view_passes_gymnasiums_checks(monkeypatch):
    puddle = cell(PUDDLE)["puddle"]
    monkeypatch.setitem(gym.registry, "Puddle-v0", gym.envs.registration.EnvSpec("Puddle-v0", puddle))
    check_env(gym.make("Puddle-v0", noise=0.02).unwrapped)
    check_env(walk("return (x, rng.integers(0, 3)), 0, False")(), skip_render_check=True)
    with pytest.raises(ValueError, match="no picture"):
        puddle(render_mode="rgb_array")
    env = pickle.loads(cloudpickle.dumps(puddle(noise=0)))
    start, _ = env.reset(seed=0)
    np.testing.assert_allclose(env.step(0)[0] - start, [0, 0.05], atol=1e-6)


def test_ddqn_learns_on_it():
    pytest.importorskip("jax")
    sizes = {"steps": 300, "learning_starts": 50, "evaluations": 1, "hidden": 8, "test_episodes": 3, "max_steps": 5}
    runs = rso.run(walk("return state, action, True"), "baseline", agent="ddqn", learning_rate=0.05, **ALONE | sizes)
    assert runs.about.title == "walk" and runs.scores.test[0] == 1


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["return state, 1.0"], r"must return \(next_state, reward, terminated\)"),
        (["return state, 1.0, False, False, {}"], r"must return \(next_state, reward, terminated\)"),
        (["return state, False, 1.0"], "terminated is True or False"),
        (["pass"], "returned None"),
        (["return (x, n, 0), 1.0, False"], "a state is a tuple of 2 numbers"),
        (["return state, 1.0, False", "np.zeros(2)"], "reset gave the state array.* a tuple of 2 numbers"),
        (["return (x, n + 0.5), 1.0, False"], "0.5 should be a whole number from 0 to 2"),
        (["return (x, n + 1), 1.0, False"], r"step\(\(0.5, 2\), ., rng\) gave the state \(0.5, 3\)"),
        (["return (math.nan, n), 1.0, False"], "holds NaN"),
        (["return state, math.nan, False"], "a reward is one finite number"),
        (["return state, (1, 2)[action + 1], False"], "walk raised IndexError.*\n  line 6: return state"),
        (["return state, np.random.rand() if x > 9 else 0, False"], "step draws random numbers of its own on line 6"),
        (
            ["return state, f(), False", "0, 0", "from random import gauss\nf = lambda: gauss(0, 1)"],
            "its own on line 2",
        ),
        (["return state, 0, False", "R.random(), 0", "R = np.random.default_rng(0)"], "reset draws random numbers"),
        (["return state, next(C), False", "0, 0", "C = iter(range(9999))"], "different episodes under the same seed"),
        (["return state, rng.choice(2), False"], "(?s)can't compile walk.*line 6: return state.*rng.integers"),
        (["return state, rng.integers(2), False"], "Give both ends"),
        (["return state, np.clip(x, 0, 1), False"], "write min"),
        (
            ["return state, f(n), False", "0, 0", "PAY = {0: 1}\ndef f(n): return PAY[n]"],
            "line 2: def f.*\nUse a tuple",
        ),
        (["return (state if x < 9 else (x, n, 0)), 0, False"], "one type throughout"),
    ],
)
def test_a_slip_is_refused_in_a_few_lines_before_any_work(parts, message, computed):
    with pytest.raises((ValueError, TypeError, IndexError), match=message) as caught:
        rso.run(walk(*parts), "bellman", **BRIEF)
    assert not computed and len(str(caught.value).splitlines()) <= 3


def test_a_slip_that_random_play_misses_stops_the_compiled_loop():
    def step(state, action, rng, slip=0):
        if state < 150:
            return state + 1, 0.0, False
        if slip < 3:
            return (200, 0, 0)[slip], (0.0, math.nan, np.zeros(3)[2 + slip // 2])[slip], True

    late = rso.Simulator(lambda rng: 0, step, actions=1, states=200, name="late")
    for slip, message in enumerate(
        ["outside its `states`", "reward that is NaN", "bounds in late", "without `return`"]
    ):
        with pytest.raises((ValueError, IndexError), match=message):
            rso.run(late, "bellman", options={"slip": slip}, **BRIEF)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": lambda state, action: 0}, r"must be as in `def step\(state, action, rng\)`"),
        ({"reset": lambda rng, size: 0}, "each with a default"),
        ({"reset": print}, "must be a plain function"),
        ({"actions": 0}, "actions must be"),
        ({"states": (0, 1)}, r"as in states=\[\(0, 1\), 5\]"),
        ({"states": [(1, 0)]}, "each entry of states"),
        ({"states": []}, "each entry of states"),
    ],
)
def test_a_wrong_declaration_is_refused(changes, message):
    good = {"reset": lambda rng: 0, "step": lambda state, action, rng: (0, 0, True), "actions": 1, "states": 1}
    with pytest.raises((TypeError, ValueError), match=message):
        rso.Simulator(**good | changes)


def test_a_wrong_option_is_refused():
    puddle = cell(PUDDLE)["puddle"]
    for options, message in [({"nose": 1}, "no option 'nose'; its options are: noise"), ({"noise": "a"}, "noise must")]:
        with pytest.raises(ValueError, match=message):
            rso.run(puddle, "bellman", options=options, **BRIEF)
