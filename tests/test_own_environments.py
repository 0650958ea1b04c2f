"""An environment means to the tabular learner what it means in Gymnasium, or is refused in words."""

import random
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv
from toys import ALONE, Pay, score

import rso
from rso.tabular import problems
from rso.tabular.grid import locator

IDLE = {
    "trials": 1,
    "max_steps": None,
    "episodes": 1,
    "test_episodes": 1,
    "test_policy": "first_greedy",
    "learning_rate": 0,
}


def showing(space, first, later, after=0):
    """An environment that shows `later` once it has taken `after` steps in all."""

    class Showing(Pay):
        observation_space, steps = space, 0

        def reset(self, *, seed=None, options=None):
            return first, {}

        def step(self, action):
            self.steps += 1
            return later if self.steps > after else first, 0.0, False, False, {}

    return Showing


@pytest.mark.parametrize("after", [0, 500], ids=["at once", "in the compiled loop"])
@pytest.mark.parametrize(
    ("space", "first", "later"),
    [
        *((spaces.Discrete(3), 1, later) for later in (-1, 3, 1.5, (1, 1))),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2, start=5)]), (0, 5), (0, 4)),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2, start=5)]), (0, 5), (0, 5, 0)),
    ],
)
def test_an_observation_outside_its_space_is_refused(space, first, later, after):
    with pytest.raises(ValueError, match=r"gave the observation .* which isn't in"):
        rso.run(showing(space, first, later, after), "bellman", **ALONE)


def test_an_mdp_that_leads_outside_its_states_is_refused():
    mdp = rso.MDP.random(3, 2, 0)
    for shift in (-1, 1):
        with pytest.raises(ValueError, match="next state must be"):
            replace(mdp, next_states=mdp.next_states + shift)


@pytest.mark.parametrize(
    ("high", "settings", "bins", "ranges"),
    [
        (19, {}, 20, [-0.5, 19.5]),
        (19, {"bins": 4}, 4, [0, 19]),
        (3, {"bins": 10}, 4, [-0.5, 3.5]),
        (np.iinfo(int).max, {"ranges": [(0, 30)]}, 31, [-0.5, 30.5]),
    ],
)
def test_a_box_of_whole_numbers_has_a_cell_for_each(high, settings, bins, ranges):
    one = np.ones(1, int)
    about = problems.resolve(showing(spaces.Box(0, high, (1,), int), one, one), settings).about
    assert (about.bins, about.ranges) == ([bins], [ranges])


class Endless(Pay):
    max_steps = 2_500

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, -1.0, False, self.steps == self.max_steps, {}


@pytest.mark.parametrize(
    ("problem", "options", "limit"),
    [
        ("MountainCar-v0", {"max_episode_steps": 500}, 500),
        ("rso/MountainCar-v0", {"max_episode_steps": 50}, 50),
        ("gymnasium.envs:MountainCar", {}, 200),
        (lambda: gym.wrappers.TimeLimit(MountainCarEnv(), 3_000), {}, 3_000),
        (Endless, {}, 2_500),
    ],
)
def test_every_way_to_set_a_step_limit_holds(problem, options, limit):
    assert score(problem, options=options, **IDLE) == -limit


def test_our_simulator_stands_in_only_for_the_unchanged_original(monkeypatch):
    def pole():
        return score("CartPole-v1", max_steps=500, ranges=[(-3, 3)] * 4)

    with monkeypatch.context() as patch:
        patch.setattr(gym.spec("CartPole-v1"), "kwargs", {"sutton_barto_reward": True})
        assert pole() == -1
    monkeypatch.setattr(CartPoleEnv, "step", lambda self, action: (np.zeros(4, "f"), 7.0, True, False, {}))
    assert pole() == 7


@pytest.mark.parametrize("name", ["MountainCar-v0", "CartPole-v0", "Acrobot-v1"])
@pytest.mark.filterwarnings("ignore:.*out of date")
def test_our_simulators_take_the_options_of_a_reset(name):
    options = {"low": 0.02, "high": 0.03}
    ours, theirs = (gym.make(each).reset(seed=0, options=options)[0] for each in (f"rso/{name[:-1]}0", name))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("problem", ["MountainCar-v0", lambda: gym.make("MountainCar-v0")])
def test_an_observation_on_an_edge_is_in_the_upper_bin(problem):
    for bins in range(2, 61, 2):
        resolved = problems.resolve(problem, {"bins": bins})
        assert locator(resolved.simulator)((-1.2, 0.0), resolved.grid.axes) == bins // 2
        assert resolved.about.ranges == [[-1.2, 0.6], [-0.07, 0.07]]


def test_every_generator_is_seeded_and_keeps_its_kind():
    class Noisy(Pay):
        def reset(self, *, seed=None, options=None):
            if seed is not None:
                self.np_random = np.random.RandomState(seed)
            return 0, {}

        def step(self, action):
            return 0, self.np_random.randn() + np.random.normal() + random.random(), True, False, {}

    before = random.getstate()
    assert score(Noisy) == score(Noisy, n_jobs=2) != score(Noisy, seed=1)
    assert random.getstate() == before


def test_a_retest_meets_the_environment_as_training_left_it():
    class Drawn(Pay):
        def __init__(self):
            self.pay = 100 * np.random.randint(1_000)

        def step(self, action):
            self.pay += 1
            return super().step(action)

    runs = rso.run(Drawn, "bellman", **ALONE | {"trials": 3}, episodes=10, test_episodes=3)
    assert (runs.scores.test % 100 == 12).all() and runs.scores.test.nunique() == 3
    assert runs.retest(test_episodes=1).test.tolist() == (runs.scores.test - 1).tolist()


def test_an_id_that_was_registered_here_works_in_workers():
    gym.register("Pond-v0", Pay, kwargs={"pay": 5.0})
    assert score(lambda: gym.wrappers.ClipReward(gym.make("Pond-v0"), 0, 2), n_jobs=2) == 2


def stepping(*result):
    return type("Stepping", (Pay,), {"step": lambda self, action: result})


SHARED = Pay()


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        ("FrozenLake-v1", {"options": {"map_name": None}}, "seed whatever is drawn when it is made"),
        (lambda: SHARED, {}, "make a new one"),
        (stepping(0, 1.0, True, {}), {}, "return observation, reward, done, False, info"),
        (stepping(0, np.ones(2), True, False, {}), {}, "reward must be one number"),
        (type("Old", (Pay,), {"reset": lambda self, seed=None: 0}), {}, r"must return \(observation, info\)"),
        (showing(spaces.Text(3), "a", "a"), {}, "from a Text: pass a function that wraps"),
        (showing(spaces.Box(0, 1, (1,)), ["a"], ["a"]), {}, "which isn't in"),
        (showing(spaces.Box(0, 255, (7, 7, 3), np.uint8), *[np.zeros((7, 7, 3))] * 2), {}, r"about 10\^354 states"),
        ("FrozenLake-v1", {"alpha": 0.8}, "pass learning_rate"),
    ],
)
def test_a_mistake_is_refused_in_a_line_before_any_work(problem, settings, message, computed):
    with pytest.raises(ValueError, match=message) as caught:
        score(problem, **settings)
    assert not computed and "\n" not in str(caught.value)
