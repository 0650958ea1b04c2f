"""Some of the methods, another baseline, and every episode."""

import made_up
import numpy as np
import pytest

import rso
from rso.results.runs import Runs

RUNS = made_up.runs({"bellman": [1, 2, 3], "Ours, tuned": [2, 4, 9], "0.5": [0, 0, 0]})


def test_select_keeps_the_order_given_and_takes_names_as_people_type_them():
    assert RUNS.select("Ours, tuned", rso.operators.bellman).methods == ["Ours, tuned", "bellman"]
    for typed in (["0.5", "bellman"], "0.5, Bellman", ("0.5", "bellman", "bellman")):
        assert RUNS.select(typed).scores.test.tolist() == [0, 0, 0, 1, 2, 3]
    with pytest.raises(ValueError, match="Did you mean 'bellman'"):
        RUNS.select("belman")
    with pytest.raises(ValueError, match="at least one"):
        RUNS.select()


def test_differences_are_from_the_baseline():
    summary = RUNS.summary(baseline="Ours, tuned")
    assert summary.index.tolist() == RUNS.methods
    assert summary.difference.tolist() == pytest.approx([-3, np.nan, -5], nan_ok=True)
    assert summary.improvement.tolist() == pytest.approx([1.5 / 9, np.nan, 0], nan_ok=True)


def test_episodes_are_tidy_and_their_scores_can_be_subtracted():
    episodes = made_up.runs({"b": [200, 3], "a": [7]}).episodes
    assert episodes.columns.tolist() == ["method", "trial", "phase", "episode", "score", "ending"]
    assert len(episodes) == 18
    assert episodes.iloc[9:13].to_numpy().tolist() == [
        ["b", 1, "train", 4, 3, "goal"],
        ["b", 1, "test", 1, 3, "goal"],
        ["b", 1, "test", 2, 3, "time limit"],
        ["a", 0, "train", 1, 7, "time limit"],
    ]
    assert episodes.score[6] - episodes.score[0] == -197


def test_a_deep_run_has_episodes_without_endings_and_random_play_only_its_test():
    trials = [made_up.trial(method, score=-1.5, learner="ddqn", endings=[]) for method in ("baseline", "random")]
    for trial in trials:
        del trial.record["endings"], trial.record["test_endings"]
    del trials[1].record["scores"]
    episodes = Runs(trials).episodes
    assert episodes.method.tolist() == ["baseline"] * 6 + ["random"] * 2
    assert (episodes.score == -1.5).all() and episodes.ending.isna().all()


def test_the_episodes_of_a_real_run_give_its_scores_and_a_selection_can_be_retested():
    lake = {"problem": rso.MDP.from_grid("S..G"), "trials": 2, "n_jobs": 1, "simulator": "gymnasium", "max_steps": 9}
    runs = rso.run(methods=["bellman", "consistent"], episodes=30, test_episodes=3, window=30, **lake)
    means = runs.episodes.groupby(["method", "trial", "phase"], observed=True).score.mean().unstack()
    np.testing.assert_allclose(means[["train", "test"]], runs.scores[["train", "test"]], rtol=1e-6)
    assert runs.select("consistent").retest().test.tolist() == pytest.approx(runs.scores.test[2:].tolist())
    with pytest.raises(ValueError, match="keeps no training episodes"):
        _ = rso.run(methods="bellman", steps=100, checkpoints=2, test_episodes=1, **lake).episodes
