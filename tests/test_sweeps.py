"""Sweeps, animations and what a notebook shows of a run."""

import io

import gymnasium as gym
import pytest
from helpers import SMALL, assert_same
from PIL import Image, ImageSequence

import rso


def test_a_sweep_is_a_run_at_each_value():
    sweep = rso.sweep("cart_pole", "bellman,uniform_0_2", "epsilon", "1e-2, 0.5", trials=3, **SMALL)
    alone = rso.run("cart_pole", "bellman,uniform_0_2", epsilon=0.5, trials=3, cache=None, **SMALL)
    assert_same(sweep.runs[0.5], alone)
    assert sweep.scores.epsilon.tolist() == [0.01] * 6 + [0.5] * 6
    assert sweep.summary().loc[0.5].equals(alone.summary())
    ax = sweep.plot()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "0.5"]
    assert ax.lines[0].get_ydata()[1] == alone.summary().test["bellman"]


def test_a_sweep_takes_lists_as_values():
    sweep = rso.sweep("cart_pole", "bellman", "bins", [[2, 2, 4, 4], 3], trials=2, **SMALL)
    assert [runs.q("bellman").shape for runs in sweep.runs.values()] == [(2, 2, 4, 4, 2), (3, 3, 3, 3, 2)]
    assert len(sweep.summary()) == len(sweep.plot().get_xticks()) == 2


@pytest.mark.parametrize(
    ("setting", "values", "message"),
    [
        ("epsilon", [0.1, 2], "epsilon must be between"),
        ("epsilon", [0.1, 0.1], "must be different"),
        ("epsilon", [], "must be different"),
        ("epsilom", [0.1], "Did you mean 'epsilon'"),
        ("episodes", [10], "can't be given as well"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(setting, values, message, computed):
    with pytest.raises(ValueError, match=message):
        rso.sweep("cart_pole", "bellman", setting, values, **SMALL)
    assert not computed


def test_an_animation_plays_the_test_episodes():
    runs = rso.run("cart_pole", "bellman", trials=1, episodes=300, test_episodes=3, max_steps=30)
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(runs.animate("bellman").data)))
    # CartPole has 50 steps a second, so every third is drawn, and then the episode's end.
    assert len(list(frames)) == sum(-(-int(steps) // 3) + 1 for steps in runs.trials[0].record["test_scores"])


def test_a_factorys_animation_needs_the_factory():
    def lake(**options):
        return gym.make("FrozenLake-v1", **options)

    runs = rso.run(lake, "bellman", trials=1, episodes=5, max_steps=3, n_jobs=1)
    with pytest.raises(ValueError, match="pass a function that makes its environment"):
        runs.animate("bellman")
    assert runs.animate("bellman", make=lake).data.startswith(b"GIF")
