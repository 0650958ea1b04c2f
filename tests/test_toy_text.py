"""FrozenLake, CliffWalking and Taxi run compiled, through their transition tables, and only where that is right."""

import io
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import WrapperSpec
from gymnasium.envs.toy_text import frozen_lake
from helpers import assert_same
from PIL import Image
from scipy import stats
from toys import ALONE, score

import rso
from rso.envs import finite
from rso.tabular import problems


@pytest.mark.parametrize("count", [1, 2, 3, 65, 66, 500])
def test_a_draw_finds_the_outcome_that_numpys_search_finds(count):
    rng = np.random.default_rng(count)
    chances = rng.random(count) * (rng.random(count) < 0.7)
    chances[count // 2] = 1
    below = finite.cumulative(chances)
    for draw in (0.0, *below[below < 1], *rng.random(200)):
        assert finite.drawn(below, draw) == np.searchsorted(below, draw, side="right")


def is_compiled(problem, **settings):
    return problems.resolve(problem, settings).simulator.compiled


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"desc": ["SFH", "FSG"], "success_rate": 0.6, "reward_schedule": (5, -2, -0.1)}),
        ("FrozenLake8x8-v1", {"is_slippery": False}),
        ("CliffWalking-v1", {}),
        ("CliffWalkingSlippery-v1", {"max_episode_steps": 7}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_a_trial_and_its_retest_are_those_on_gymnasium(name, options):
    settings = ALONE | {"episodes": 30, "test_episodes": 5, "max_steps": 40, "initial_q": 1, "options": options}
    ours, theirs = (rso.run(name, "bellman", simulator=kind, **settings) for kind in ("compiled", "gymnasium"))
    assert is_compiled(name, options=options) and not is_compiled(name, options=options, simulator="gymnasium")
    assert_same(ours, theirs)
    assert ours.about.endings == theirs.about.endings
    assert ours.q("bellman").shape == (gym.make(name, **options).observation_space.n, ours.about.actions)
    assert ours.retest(test_episodes=3, max_steps=9).equals(theirs.retest(test_episodes=3, max_steps=9))


def test_random_play_has_the_distribution_that_it_has_in_gymnasium():
    settings = ALONE | {"episodes": 1, "learning_rate": 0, "test_episodes": 20_000, "score": "steps_survived"}
    ours = rso.run("FrozenLake-v1", "bellman", **settings).trials[0].record["test_scores"]
    env, theirs = gym.make("FrozenLake-v1"), np.ones(2_000)
    env.action_space.seed(0)
    for episode in range(len(theirs)):
        env.reset(seed=episode + 1)
        while not any(env.step(env.action_space.sample())[2:4]):
            theirs[episode] += 1
    counts = [np.histogram(lengths, [2, 3, 4, 5, 7, 9, 12, 16, 101])[0] for lengths in (ours, theirs)]
    assert stats.chi2_contingency(counts).pvalue > 0.01


@pytest.mark.parametrize(
    ("name", "settings", "limit"),
    [
        ("Taxi-v4", {}, 200),
        ("Taxi-v4", {"max_steps": 300}, 300),
        ("Taxi-v4", {"options": {"max_episode_steps": 250}}, 250),
        ("FrozenLake-v1", {}, 100),
        ("CliffWalking-v1", {}, 1_000),
    ],
)
def test_time_limits_hold(name, settings, limit):
    problem = problems.resolve(name, settings)
    assert problem.simulator.compiled and problem.training.max_steps == limit


class Windy(frozen_lake.FrozenLakeEnv):
    def step(self, action):
        return super().step(0)


def test_whatever_may_do_more_than_its_table_stays_on_gymnasium(monkeypatch):
    lake = gym.spec("FrozenLake-v1")
    doubled = WrapperSpec("TransformReward", "gymnasium.wrappers:TransformReward", {"func": lambda reward: 2 * reward})
    for changes, expected in [
        ({"kwargs": {"desc": ["SG"]}}, True),
        ({"entry_point": Windy}, False),
        ({"entry_point": f"{__name__}:Windy"}, False),
        ({"additional_wrappers": (doubled,)}, False),
    ]:
        monkeypatch.setitem(gym.registry, lake.id, replace(lake, **changes))
        assert is_compiled(lake.id) == expected
    monkeypatch.undo()
    assert not is_compiled(lambda: gym.make(lake.id))
    assert not is_compiled("Taxi-v4", options={"fickle_passenger": True, "fickle_probability": 0.001})
    for owner, name, replacement in [
        (frozen_lake.FrozenLakeEnv, "reset", lambda self, **_: (setattr(self, "s", 1) or 1, {})),
        (frozen_lake, "categorical_sample", lambda chances, rng: 0),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, replacement)
            assert not is_compiled(lake.id)


def test_an_edited_map_gives_new_trials(monkeypatch, computed):
    for row, best in [("SG", 1), ("SG", 1), ("SH", 0)]:
        monkeypatch.setitem(frozen_lake.MAPS, "4x4", [row])
        assert score("FrozenLake-v1", cache="build/trials", max_steps=100) == best
    assert len(computed) == 4


def test_an_animation_plays_the_test_episodes():
    settings = ALONE | {"episodes": 20, "test_episodes": 3, "max_steps": 9, "score": "steps_survived"}
    runs = rso.run("FrozenLake-v1", "bellman", **settings)
    film = Image.open(io.BytesIO(runs.animate("bellman").data))
    assert film.n_frames == sum(runs.trials[0].record["test_scores"] + 1)
