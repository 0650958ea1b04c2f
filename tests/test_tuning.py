"""`rso.tune` chooses on pilot seeds alone, and says how far its choice can be trusted."""

import numpy as np
import pytest
from helpers import assert_same

import rso
from rso import MDP

WORLD = MDP.random(5, 3, 0, discount=0.7)
TINY = {"trials": 2, "episodes": 5, "max_steps": 10, "test_episodes": 3, "n_jobs": 1, "simulator": "gymnasium"}
#: One state, in which action n pays n and ends the episode.
LEVERS = MDP.from_arrays(np.tile([0.0, 1], (2, 5, 1)), [[0, 1, 2, 3, 4], [0] * 5], 0.9, terminal=[1], start=0)
EVERY_LEVER = TINY | {"episodes": 60, "epsilon": 1}


def favourite(t, dial=0.0, peak=2.0):
    """Learns to pull lever 4 if its dial is at the peak, and one lever lower for each notch that it is off."""
    return -abs(t.action - (4 - abs(dial - peak)))


def test_the_choice_is_made_on_the_pilot_seed_and_not_on_the_fresh_one():
    rates = [0.01, 0.03, 0.1, 0.3, 1]
    on = {seed: rso.sweep(WORLD, "bellman", "epsilon", rates, seed=seed, **TINY) for seed in (0, 1)}
    best = {seed: sweep.scores.groupby("epsilon").test.mean().idxmax() for seed, sweep in on.items()}
    assert best[0] != best[1]  # so a look at the fresh seed would show

    tuned = rso.tune(WORLD, "bellman", {"epsilon": rates}, pilot_trials=2, pilot_seed=1, seed=0, cache=None, **TINY)
    assert tuned.best.epsilon["bellman"] == best[1]
    np.testing.assert_array_equal(tuned.pilots.score, on[1].scores.test)
    assert_same(tuned.runs, on[0].runs[best[1]])
    assert tuned.runs.scores.test.mean() < on[0].runs[best[0]].scores.test.mean()


def test_each_method_is_tuned_over_what_it_has_and_an_edge_is_named(caplog):
    far = rso.method(favourite, name="far", peak=4)
    grid = {"dial": "1, 2, 3", "learning_rate": [1, 0.5]}
    tuned = rso.tune(LEVERS, ["bellman", favourite, far], grid, pilot_trials=1, **EVERY_LEVER)
    assert tuned.best.dial.fillna(0).to_dict() == {"bellman": 0, "favourite": 2, "far": 3}
    assert tuned.best.edge.to_dict() == {"bellman": "", "favourite": "", "far": "dial"}  # no rate is above 1
    assert [record.message for record in caplog.records if "edge" in record.message] == [
        "far: the best dial, 3, is at the grid's edge; widen it"
    ]
    assert tuned.pilots.groupby("method").size().to_dict() == {"bellman": 2, "favourite": 6, "far": 6}
    assert tuned.runs.summary().test.to_dict() == {"bellman": 4, "favourite": 4, "far": 3}
    assert tuned.sensitivity("dial").query("method == 'favourite'").score.tolist() == [3, 4, 3]
    dial, rate = tuned.plot().axes
    assert [line.get_ydata().tolist() for line in dial.lines] == [[3, 4, 3], [1, 2, 3]] and len(rate.lines) == 3
    assert "far" in tuned._repr_html_()


def test_finalists_get_more_trials_and_the_best_of_them_wins():
    grid = {"epsilon": [0.01, 0.03, 0.1, 0.3, 1]}
    tuned = rso.tune(WORLD, "bellman", grid, pilot_trials=1, finalists=3, **TINY)
    first = tuned.pilots.query("trial == 0").set_index("epsilon").score
    scores = tuned.pilots.groupby("epsilon").score.agg(["size", "mean"])
    finals = scores[scores["size"] == 5]
    assert set(finals.index) == set(first.nlargest(3).index) and scores["size"].sum() == 3 * 5 + 2
    assert tuned.best.epsilon["bellman"] == finals["mean"].idxmax()
    assert tuned.sensitivity("epsilon").score.tolist() == first.tolist()


def test_fewer_steps_win_where_less_is_better_and_a_list_of_grids_gives_alternatives():
    grids = [{"epsilon": [0.0, 0.1]}, {"exploration": "softmax", "temperature": [100]}]
    settings = TINY | {"episodes": 40, "max_steps": 50, "score": "steps_to_goal", "learning_rate": 1}
    tuned = rso.tune(MDP.from_grid("S...G"), "bellman", grids, pilot_trials=2, phase="train", **settings)
    means = tuned.pilots.groupby("candidate").score.mean()
    assert len(means) == 3 and tuned.best.pilot_score["bellman"] == means.min() < means.max()


def test_pilots_are_stored_without_tables_and_a_wider_grid_uses_them_again(tmp_path, computed):
    rso.tune(LEVERS, favourite, {"dial": [1, 2]}, pilot_trials=1, cache=tmp_path, **EVERY_LEVER)
    computed.clear()
    rso.tune(LEVERS, favourite, {"dial": [1, 2, 3]}, pilot_trials=1, cache=tmp_path, **EVERY_LEVER)
    assert computed == [("favourite (dial=3)", 0)]
    assert [len(np.load(path)["table"]) for path in (tmp_path / "pilots").rglob("*.npz")] == [0, 0, 0]


def test_an_agent_with_memory_is_tuned_in_worker_processes():
    @rso.agent(count=0)
    def counting(step, q, count, size=1.0):
        count[step.state, step.action] += 1
        q[step.state, step.action] = size * count[step.state, step.action]

    tuned = rso.tune(LEVERS, counting, {"size": [-2, -0.5]}, pilot_trials=2, **EVERY_LEVER | {"n_jobs": 2})
    size = tuned.best["size"]["counting"]
    np.testing.assert_array_equal(tuned.runs.q("counting"), size * tuned.runs.q("counting", table="visits"))


def test_a_deep_agent_is_tuned_on_the_scores_of_its_own_runs(tmp_path):
    pytest.importorskip("jax")
    sizes = {"steps": 60, "evaluations": 1, "test_episodes": 2, "best_episodes": 1, "learning_starts": 10, "n_jobs": 1}
    sizes |= {"agent": "ddqn", "trials": 1}
    tuned = rso.tune("CartPole-v1", "baseline", {"hidden": [4, 8]}, pilot_trials=1, pilot_seed=5, **sizes)
    assert tuned.pilots.score[0] == rso.run("CartPole-v1", "baseline", hidden=4, seed=5, **sizes).scores.test[0]
    tuned.runs.save(tmp_path / "saved")
    assert rso.load(tmp_path / "saved").retest().test[0] == tuned.runs.scores.test[0]


@pytest.mark.parametrize(
    ("grid", "arguments", "message"),
    [
        ({"epsilom": [0.1]}, {}, "Did you mean 'epsilon'"),
        ({"epsilon": [0.1, 2]}, {}, "between 0 and 1"),
        ({"epsilon": []}, {}, "must be different"),
        ({}, {}, "must be a dict"),
        ([0.1, 0.3], {}, "must be a dict"),
        ({"window": [1, 2]}, {}, "the same for all methods"),
        ({"epsilon": [0.1]}, {"epsilon": 0.2}, "is tuned"),
        ({"epsilon": [0.1]}, {"seed": 3, "pilot_seed": "3"}, "must differ"),
        ({"epsilon": [0.1]}, {"test_episodes": 0, "phase": "test"}, "no test score"),
        ({"initial_q": range(1_000), "temperature": range(1, 1_000)}, {}, "the limit is 100,000"),
    ],
)
def test_slips_are_named_before_any_work(grid, arguments, message, computed):
    with pytest.raises(ValueError, match=message):
        rso.tune(WORLD, "bellman", grid, **TINY | arguments)
    assert not computed
