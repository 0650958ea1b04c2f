"""The learner against a naive one, written from the protocols on Gymnasium's own environments."""

import math
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same
from scipy import stats

import rso
from rso import exploration
from rso.tabular import job as tabular

EPISODES, TESTS = 130, 5


def seeds(purpose):
    return np.random.SeedSequence(0, spawn_key=(0, purpose))


def naive(problem, method):
    """A trial with dicts and lists. It shares with `rso` only the order in which random numbers are drawn."""
    name, ranges, bins = {
        "mountain_car": ("MountainCar-v0", [(-1.2, 0.6), (-0.07, 0.07)], [40, 40]),
        "cart_pole": ("CartPole-v1", [(-2.4, 2.4), (-2, 2), (-1, 1), (-3.5, 3.5)], [8, 10, 8, 10]),
        "acrobot": (
            "Acrobot-v1",
            [(-1, 1)] * 4 + [(-4 * math.pi, 4 * math.pi), (-9 * math.pi, 9 * math.pi)],
            [10, 10, 10, 10, 8, 8],
        ),
    }[problem]
    env, car = gym.make(name, max_episode_steps=200), problem == "mountain_car"
    actions, edges = (
        range(env.action_space.n),
        [np.linspace(*r, n + 1)[1:-1] for r, n in zip(ranges, bins, strict=True)],
    )
    q, seen, betas, k = defaultdict(lambda: [0.0 for _ in actions]), set(), np.random.default_rng(seeds(3)), 0

    def cell(observation):
        return tuple(int(np.digitize(x + 1e-13, e)) for x, e in zip(observation.tolist(), edges, strict=True))

    def best(row, rng):
        tied = [a for a in actions if row[a] == max(row)]
        return tied[int(rng.random() * len(tied))] if len(tied) > 1 else tied[0]

    def explore(row, rng):
        u, size = rng.random(), max(map(abs, row))
        if car and u < 0.02:
            return int(u / 0.02 * 3)
        if car:
            return int(np.searchsorted(np.cumsum(np.exp(row) / np.exp(row).sum()), (u - 0.02) / 0.98))
        if u < 0.1 and size:
            return int(np.argmax([value + (rng.random() - 0.5) * size for value in row]))
        return best(row, rng)

    scores = {True: [], False: []}
    for training, count, first in ((True, EPISODES, 0), (False, TESTS, 4)):
        env.unwrapped.np_random = np.random.default_rng(seeds(first))
        rng = np.random.Generator(np.random.SFC64(seeds(first + 2)))
        for episode in range(count):
            x, done, steps = cell(env.reset()[0]), False, 0
            rate, discount = (max(0.003, 0.85 ** (episode // 100)), 1) if car else (0.5, 0.9)
            while not done:
                a = explore(q[x], rng) if training else int(np.argmax(q[x])) if car else best(q[x], rng)
                observation, reward, terminated, truncated, _ = env.step(a)
                y, done, steps = cell(observation), terminated or truncated, steps + 1
                if training:
                    reward = -200 if done and problem == "cart_pole" else reward
                    target = reward + discount * (q[x][a] if method == "consistent" and x == y else max(q[y]))
                    gap = max(q[x]) - q[x][a]
                    if method == "alternating":
                        target -= (0.5, 1.5)[k % 2] * gap
                    if method == "uniform_0_2" and gap:
                        target -= betas.uniform(0, 2) * gap
                    q[x][a] = q[x][a] + rate * (target - q[x][a]) if car or (x, a) in seen else reward
                    seen.add((x, a))
                    k += 1
                x = y
            scores[training].append(steps)
    table = np.zeros((*bins, len(actions)))
    for x, row in q.items():
        table[x] = row
    return table, scores[True], scores[False]


@pytest.mark.parametrize(
    ("problem", "method"),
    [
        *((problem, method) for problem in ("mountain_car", "cart_pole") for method in rso.PAPER_METHODS[:3]),
        ("mountain_car", "alternating"),
        ("acrobot", "uniform_0_2"),
    ],
)
def test_the_learner_agrees_with_a_naive_one(problem, method):
    table, training, testing = naive(problem, method)
    greedy = {"test_policy": "greedy"} if problem == "acrobot" else {}
    runs = rso.run(problem, method, trials=1, episodes=EPISODES, test_episodes=TESTS, window=50, **greedy)
    np.testing.assert_allclose(runs.q(method), table, rtol=1e-12)
    assert runs.trial(method).record["scores"].tolist() == training
    expected = [np.mean(training[-50:]), np.mean(testing), sum(training + testing)]
    assert runs.scores.loc[0, ["train", "test", "steps"]].tolist() == expected


@pytest.mark.parametrize("problem", ["mountain_car", "cart_pole"])
def test_interpreted_on_gymnasium_equals_compiled(problem):
    sizes = {"trials": 1, "episodes": 40, "test_episodes": 3}
    compiled = rso.run(problem, "uniform_0_2", **sizes)
    interpreted = rso.run(problem, "uniform_0_2", simulator="gymnasium", **sizes)
    assert compiled.scores.equals(interpreted.scores)
    np.testing.assert_array_equal(compiled.q("uniform_0_2"), interpreted.q("uniform_0_2"))


class Corridor(gym.Env):
    """One state that pays 1 a step, and terminates or not."""

    observation_space, action_space = gym.spaces.Discrete(1, start=3), gym.spaces.Discrete(1, start=-1)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        return 3, {}

    def step(self, action):
        assert action == -1
        return 3, 1, self.terminates, False, {}


@pytest.mark.parametrize(
    ("terminates", "settings", "value"),
    [(True, {}, 1), (False, {}, 2), (True, {"bootstrap_terminal": True}, 2), (True, {"last_reward": -3}, -3)],
)
def test_a_time_limit_bootstraps_and_a_termination_does_not(terminates, settings, value):
    common = {"trials": 1, "episodes": 80, "max_steps": 1, "learning_rate": 1, "discount": 0.5}
    runs = rso.run(Corridor, "bellman", options={"terminates": terminates}, **common, **settings)
    assert runs.q("bellman").item() == pytest.approx(value)
    assert runs.scores.train[0] == 1


def test_a_penalised_score_counts_the_last_reward():
    settings = {"options": {"terminates": False}, "max_steps": 3, "last_reward": -10, "score": "penalised_return"}
    assert rso.run(Corridor, "bellman", trials=1, episodes=2, **settings).scores.test[0] == -8


@pytest.mark.parametrize(
    ("rule", "row", "expected"),
    [
        ("epsilon_greedy", (1.0, 0.0, 1.0), [0.35 + 0.3 * 0.5, 0.3 * 0.3, 0.35 + 0.3 * 0.2]),
        ("softmax", (0.0, 2 * math.log(2), 2 * math.log(7)), [0.07 + 0.15, 0.14 + 0.09, 0.49 + 0.06]),
        # Noise of width 4 overturns a gap of 2 with probability 1/8, and never one of 4.
        ("perturbed", (4.0, 2.0, 0.0), None),
    ],
)
def test_exploration_frequencies(rule, row, expected):
    rng = np.random.default_rng(0)
    played = [exploration.RULES[rule](row, 0.3, 2.0, (0.5, 0.3, 0.2), rng)[1] for _ in range(30_000)]
    expected = expected or [1 - 0.3 / 8, 0.3 / 8, 0]
    np.testing.assert_allclose(np.bincount(played, minlength=3) / len(played), expected, atol=0.008)


@pytest.mark.parametrize(
    ("name", "settings", "at_least"),
    [
        # Random play scores about 0.01, −0.39 and −1,000; the best policies 1, −0.04 and −13.
        ("FrozenLake-v1", {"episodes": 300, "initial_q": 1, "options": {"is_slippery": False}}, 1),
        ("Blackjack-v1", {"episodes": 5_000, "test_episodes": 2_000}, -0.25),
        ("CliffWalking-v1", {"episodes": 300, "max_steps": 100, "test_episodes": 5}, -17),
    ],
)
def test_other_gymnasium_environments_are_learned(name, settings, at_least):
    def make(**options):  # by its id, an environment with a transition table wouldn't run on Gymnasium
        return gym.make(name, **options)

    def score(learning_rate):
        return rso.run(make, "bellman", trials=1, learning_rate=learning_rate, **settings).scores.test[0]

    assert score(0.1 if name == "Blackjack-v1" else 0.9) >= at_least > score(0)


def test_methods_share_start_states_whatever_their_episodes():
    starts = []

    class Recording(gym.Wrapper):
        def reset(self, **keywords):
            observation, info = super().reset(**keywords)
            starts.append(observation.tolist())
            return observation, info

    settings = {"trials": 1, "episodes": 30, "n_jobs": 1, "cache": None, "ranges": [(-1, 1)] * 4}
    runs = rso.run(lambda: Recording(gym.make("CartPole-v1")), ["bellman", rso.RSO(stats.expon())], **settings)
    assert runs.scores.steps.nunique() == 2
    each = 1 + 30 + 100  # a trial's resets: one to seed it, and its episodes
    assert starts[-2 * each : -each] == starts[-each:]


def test_a_nan_observation_is_an_error():
    def broken():
        env = gym.make("MountainCar-v0", disable_env_checker=True)
        return gym.wrappers.TransformObservation(env, lambda o: o * np.nan, env.observation_space)

    with pytest.raises(ValueError, match="NaN"):
        rso.run(broken, "bellman", trials=1)


def test_a_trial_that_diverges_is_kept_and_scored_as_random_play(caplog, tmp_path):
    arguments = "cart_pole", ["bellman", rso.RSO(1e6, "huge")]
    sizes = {"trials": 2, "episodes": 900, "test_episodes": 300, "exploration": "epsilon_greedy", "cache": tmp_path}
    runs = rso.run(*arguments, **sizes)
    assert "the theorems cover means up to 1" in caplog.text
    assert "huge: 2 of 2 trials diverged" in caplog.text
    assert runs.summary().diverged.tolist() == [0, 2]
    assert runs.summary().test["huge"] == pytest.approx(22.2, abs=2)  # random play on Gymnasium's CartPole
    assert np.isfinite(runs.q("huge")).all()
    assert rso.run(*arguments, **sizes).scores.equals(runs.scores)


@pytest.mark.parametrize(("name", "settings"), [("Taxi-v4", {}), ("Blackjack-v1", {}), ("MountainCar-v0", {"bins": 8})])
def test_the_compiled_loop_around_gymnasium_equals_the_interpreted_one(name, settings):
    problem = name if name == "Blackjack-v1" else lambda: gym.make(name)  # the others' ids have compiled simulators
    settings = settings | {
        "trials": 1,
        "episodes": 30,
        "test_episodes": 2,
        "max_steps": 200,
        "n_jobs": 1,
        "cache": None,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rso.tabular.job.WORTH_COMPILING", 0)
        assert tabular.jobs(problem, "bellman", {})[0].phases.train.compiled
        compiled = rso.run(problem, "uniform_0_2", **settings)
    assert_same(compiled, rso.run(problem, "uniform_0_2", simulator="gymnasium", **settings))


def test_a_gymnasium_environment_takes_an_operator_that_numba_cannot_compile():
    def spelled(t):
        return float(repr(t.reward + t.discount * float(t.next_value)))

    runs = rso.run(
        lambda: gym.make("FrozenLake-v1"),
        ["bellman", spelled],
        trials=1,
        episodes=100,
        max_steps=1_000,
        initial_q=1,
        n_jobs=1,
    )
    np.testing.assert_array_equal(runs.q("bellman"), runs.q("spelled"))
