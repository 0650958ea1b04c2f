"""The presets' last rewards, worked by hand, and the lander preset's height scale wherever it is used."""

import gymnasium as gym
import numpy as np
import pytest

import rso


class Walk(gym.Env):
    """States 0, 1 and 2 in a row. Each step pays 1, and reaching state 2 terminates."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state += 1
        return self.state, 1, self.state == 2, False, {}


# Two episodes at a learning rate of 1 and γ = 1/2, from Q = 0. With two steps, Q(1) is the last reward r and
# Q(0) = 1 + r/2. Cut after one step, Q(1) stays 0, and Q(0) is the reward of the cut.
@pytest.mark.parametrize(
    ("settings", "max_steps", "q"),
    [
        ({}, 5, [1.5, 1]),
        ({"terminal_reward": -200}, 5, [-99, -200]),
        ({"terminal_reward": -200}, 2, [-99, -200]),
        ({"terminal_reward": -200}, 1, [1, 0]),
        ({"last_reward": -200}, 5, [-99, -200]),
        ({"last_reward": -200}, 1, [-200, 0]),
        ({"terminal_reward": -200, "last_reward": -8}, 5, [-99, -200]),
        ({"terminal_reward": -200, "last_reward": -8}, 1, [-8, 0]),
    ],
)
def test_terminal_reward_is_paid_at_a_termination_and_last_reward_at_a_cut_too(settings, max_steps, q):
    common = {"trials": 1, "episodes": 2, "learning_rate": 1, "discount": 0.5, "n_jobs": 1}
    runs = rso.run(Walk, "bellman", max_steps=max_steps, **common, **settings)
    assert runs.q("bellman").ravel().tolist() == [*q, 0]
    assert runs.scores.train[0] == min(max_steps, 2)  # the score counts the real rewards


def test_the_lander_is_penalised_for_a_crash_but_not_for_being_cut_short():
    def lowest_q(max_steps):
        runs = rso.run("lunar_lander", "bellman", trials=1, episodes=30, test_episodes=0, max_steps=max_steps)
        return runs.q("bellman").min(), runs.endings("train").crash[0]

    (cut, no_crashes), (crashed, crashes) = lowest_q(5), lowest_q(200)
    assert no_crashes == 0
    assert cut > -50
    assert crashes > 0
    assert crashed < -100  # a crash's own reward


def test_the_lander_presets_height_scale_reaches_box2d_in_a_retest_and_an_animation(monkeypatch):
    pytest.importorskip("Box2D")
    sizes = {"trials": 1, "episodes": 20, "test_episodes": 3, "max_steps": 45}
    runs = rso.run("lunar_lander", "bellman", bins=1, n_jobs=1, **sizes)  # one bin leaves no ties to break at random
    assert runs.retest(simulator="gymnasium").test[0] == pytest.approx(runs.scores.test[0], abs=0.01)
    assert runs.retest(simulator="gymnasium", options={}).test[0] != pytest.approx(runs.scores.test[0], abs=1)

    captions = []
    monkeypatch.setattr("PIL.ImageDraw.ImageDraw.text", lambda self, place, text, colour: captions.append(text))
    runs.animate("bellman")
    returns = [float(caption.split()[-1]) for caption in captions if "ended" in caption]
    np.testing.assert_allclose(returns, runs.trial("bellman").record["test_scores"], atol=0.51)
