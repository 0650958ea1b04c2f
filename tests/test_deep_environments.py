"""A deep agent is tested on the task that it trained on, and tests leave training alone."""

import random
import threading

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("jax")

from deep_helpers import TINY, jobs, same

import rso
from rso.deep import world
from rso.deep.settings import PAPER_OPTIONS


class Drawn(gym.Env):
    """One step. Its pay is drawn from the global generators when it is made, and a little more at each step."""

    observation_space, action_space = gym.spaces.Box(10, 30, (1,)), gym.spaces.Discrete(2)

    def __init__(self):
        self.pay = 10 * np.random.randint(1, 1_000) + 10_000 * random.randrange(100)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.reading = self.np_random.uniform(10, 30, 1).astype(np.float32)
        return self.reading, {}

    def step(self, action):
        return self.reading, self.pay + np.random.random(), True, False, {}


class Locked(Drawn):
    """Like MuJoCo and Box2D, it can't be copied."""

    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


@pytest.mark.parametrize("problem", [Drawn, Locked])
def test_what_is_drawn_at_construction_holds_for_the_whole_trial(problem, monkeypatch):
    monkeypatch.setattr(world, "LEG", 50)
    before = np.random.get_state()[1].copy()
    runs = rso.run(problem, "baseline", **TINY | {"trials": 2, "cache": None})
    for trial, retested in zip(runs.trials, runs.retest(test_episodes=3).test, strict=True):
        fields = ("scores", "period_test_scores", "best_test_scores")
        assert np.ptp(np.concatenate([[retested], *(trial.record[field] for field in fields)])) <= 1
    assert abs(runs.scores.test.diff()[1]) > 5
    same(runs.trials[0].record, rso.run(problem, "baseline", **TINY | {"cache": None}).trials[0].record)
    assert np.array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize("base", [Drawn, Locked])
def test_a_wrappers_statistics_reach_the_tests_and_tests_leave_them_alone(base):
    class Thermostat(base):
        def step(self, action):
            return self.reading, float(action == (self.reading[0] < 20)), True, False, {}

    def run(evaluations):
        size = TINY | {"steps": 1_000, "evaluations": evaluations, "learning_rate": 0.01, "cache": None}
        return rso.run(lambda: gym.wrappers.NormalizeObservation(Thermostat()), "baseline", **size)

    often, once = run(50), run(1)
    assert often.test_curves.score[15:].mean() > 0.85  # each is the first episode of its test
    np.testing.assert_equal(often.trials[0].learned, once.trials[0].learned)
    assert often.retest().test[0] == often.scores.test[0]


def test_an_environment_that_no_seed_repeats_is_refused():
    class Unseeded(Drawn):
        def __init__(self):
            self.pay = np.random.default_rng().random()

    shared = Drawn()
    for problem, words in ((Unseeded, "seed whatever is drawn"), (lambda: shared, "make a new one")):
        with pytest.raises(ValueError, match=words):
            jobs("ddqn", problem, "baseline", {})


@pytest.mark.parametrize(
    ("problem", "settings", "limit"),
    [
        ("MountainCar-v0", {}, 200),
        ("gymnasium.envs:MountainCar", {"max_steps": 300}, 300),
        ("MountainCar-v0", {"options": {"max_episode_steps": 500}}, 500),
        (lambda: gym.wrappers.TimeLimit(gym.make("MountainCar-v0").unwrapped, 30_000), {}, 30_000),
    ],
)
def test_every_way_to_set_a_step_limit_holds(problem, settings, limit):
    played = world.World(jobs("ddqn", problem, "baseline", settings)[0].task, 0, 0)
    played.start()
    while not played.step(1)[-1]:
        pass
    assert played.lengths == [limit]


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_actions_lie_within_their_space(kind):
    env, rng = Drawn(), np.random.default_rng(0)
    env.step = lambda action: action
    for low in (-np.ones(200, kind), rng.uniform(-1, 0.9, 200).astype(kind)):
        env.action_space = gym.spaces.Box(low, np.ones(200, kind), dtype=kind)
        for end, bound in ((-1, low), (1, 1)):
            action = world.performer(env)(np.full(200, end, np.float32))
            assert action in env.action_space and np.allclose(action, bound, atol=2e-3)


def test_the_papers_walker_has_the_feet_of_v2():
    (job,) = jobs("ddpg", "Walker2d-v5", "baseline", {"options": PAPER_OPTIONS["Walker2d-v5"]})
    model = job.task.make().unwrapped.model
    assert [model.geom(name).friction[0] for name in ("foot_geom", "foot_left_geom")] == [0.9, 1.9]
    assert job.about.changed == []
