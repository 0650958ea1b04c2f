"""What the deep agents share: replay, the loop, records, results and the checks of input."""

import io
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

pytest.importorskip("jax")

from deep_helpers import BRIEF, CASES, TINY, Idle, job_for, jobs, same, train

import rso
from rso.deep import history
from rso.deep.replay import Replay, padded
from rso.store.job import Watch


class Counter(gym.Env):
    """Observes its step's number. Even episodes terminate after 3 steps, and odd ones only by a time limit."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Box(-1, 1, (1,))
    episode = -1

    def reset(self, *, seed=None, options=None):
        self.time, self.episode = 0, self.episode + 1
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        return np.full(1, self.time, np.float32), 1.0, self.time == 3 and self.episode % 2 == 0, False, {}


class Paid(Counter):
    """One step, which pays the action and some noise."""

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), action[0] + 0.01 * self.np_random.normal(), True, False, {}


@pytest.mark.parametrize("stack", [1, 4])
@pytest.mark.parametrize("size", [1, 7, 500])
def test_replay_returns_real_transitions_uniformly(stack, size):
    rng, replay, truth, number = np.random.default_rng(0), Replay(size, np.array(0), np.array(0), stack), {}, 0
    for length in [1, 9, 2, 1, 1, 14, 3, 6]:
        frames = [number := number + 1]
        replay.begin(number)
        for step in range(length):
            frames.append(number := number + 1)
            truth[number] = padded(frames[:-1], stack), -number, step == 2, padded(frames, stack)
            replay.add(number, -number, step == 2, number)
            assert np.array_equal(replay.latest(), padded(frames, stack))
            for state, action, *rest in zip(*replay.sample(rng, 20), strict=True):
                np.testing.assert_equal((state, *rest), truth[action])
    drawn, counts = np.unique(replay.sample(rng, 40_000).actions, return_counts=True)
    assert list(drawn) == [key for key in truth if key > number - size - 1]
    assert counts.min() > 0.8 * counts.max()


def test_a_time_limit_bootstraps_and_no_transition_spans_two_episodes():
    settings = {"steps": 16, "max_steps": 5, "evaluations": 4, "curve_episodes": 1, "test_episodes": 2}
    (job,), agent = jobs("ddpg", Counter, "baseline", settings | {"best_episodes": 3}), Idle()
    record, _ = train(job, agent)
    batch = agent.replay.sample(np.random.default_rng(0), 500)
    found = set(zip(batch.states.ravel(), batch.next_states.ravel(), batch.terminals, strict=True))
    assert found == {(2, 3, True)} | {(time, time + 1, False) for time in range(5)}
    # A test goes on from the episode under way in training: those are numbers 1, 2, 3 and 4.
    expected = {"scores": [3, 5, 3, 5], "lengths": [3, 5, 3, 5], "evaluation_steps": [4, 8, 12, 16]}
    expected |= {"period_scores": [3, 4, 11 / 3, 4], "period_test_scores": [3, 5, 3, 4], "test_scores": [5, 3]}
    expected |= {"train": 4, "test": 4, "best_train": 4, "best_step": 8, "best_test_scores": [5, 3, 5]}
    expected |= {"best_test": 13 / 3, "steps": 16 + 19 + 13, "diverged_at": -1, "loss": [np.nan] * 4}
    same(record, expected)


def test_the_training_curve_is_that_of_the_papers_code():
    rng, noted, recent = np.random.default_rng(0), [], []
    scores, lengths = rng.normal(size=700), rng.integers(1, 60, 700)
    ends = dict(zip(np.cumsum(lengths), scores, strict=True))
    for step in range(1, 18_001):
        recent += [ends[step]] if step in ends else []
        if step % 2_000 == 0:
            noted.append(np.mean(recent[-100:]))
    np.testing.assert_allclose(history.training_curve(scores, lengths, np.arange(2_000, 18_001, 2_000)), noted)
    assert history.best_of_curve(scores, lengths, 18_000) == pytest.approx(max(noted))


def test_the_best_evaluations_policy_is_tested_again_on_fresh_episodes():
    class Peaking(Idle):
        """Its action rises to 1 at step 30, and falls again."""

        def policy(self):
            return np.array([1 - abs(self.steps - 30) / 100], np.float32)

        def player(self, policy):
            return lambda state, rng: policy

    record, learned = train(jobs("ddpg", Paid, "baseline", {"steps": 100, "evaluations": 10})[0], Peaking())
    assert record["best_step"] == 30 and len(set(record["best_test_scores"])) == 50
    assert record["best_test"] == pytest.approx(1, abs=0.005) and record["best_test"] != max(
        record["period_test_scores"]
    )
    assert record["test"] == pytest.approx(0.3, abs=0.02) and learned["policy"] == pytest.approx(0.3)


@pytest.mark.parametrize(("steps", "evaluations"), [(20, 20), (2e6, 100)])
def test_a_run_is_evaluated_100_times_if_it_has_so_many_steps(steps, evaluations):
    assert len(jobs("ddpg", "Hopper-v5", "baseline", {"steps": steps})[0].settings.evaluation_steps) == evaluations


def test_workers_give_the_same_trials_and_the_store_keeps_them():
    call = {"agent": "ddpg", "trials": 2} | BRIEF
    runs = rso.run("Hopper-v5", ["expected", "random"], n_jobs=2, **call)
    same(runs.trials[1].record, job_for("Hopper-v5").run(0, 1, Watch())[0])
    assert runs.scores.test[0] != runs.scores.test[1]
    again = rso.run("Hopper-v5", ["expected", "random"], n_jobs=1, **call)
    assert again.scores.seconds[0] == runs.scores.seconds[0] > 0
    assert list(again.curves.step) == [200, 400, 600] * 2
    assert again.budget == "2 trials × 600 steps; REDUCED BUDGET; changed max_steps; changed replay_size"


def test_the_bar_counts_the_steps_of_workers_with_their_scores(capsys):
    size = {"steps": 12_000, "evaluations": 1, "test_episodes": 1, "best_episodes": 1}
    rso.run("InvertedPendulum-v5", "baseline", agent="ddpg", trials=2, n_jobs=2, cache=None, **size)
    bars = capsys.readouterr().err.split("\r")
    assert any(
        "/24.0k" in bar and "score: baseline" in bar and "| 12.0k/" not in bar and "100%" not in bar for bar in bars
    )


class Huge(Counter):
    def step(self, action):
        observation, _, terminated, truncated, info = super().step(action)
        return observation, 1e30 * action[0], terminated, truncated, info


def test_a_diverged_run_is_kept_and_plays_at_random():
    settings = {"steps": 400, "max_steps": 1, "evaluations": 1, "test_episodes": 200, "hidden": 4}
    record, _ = jobs("ddpg", Huge, "baseline", settings)[0].run(0, 0, Watch())
    assert record["diverged_at"] == 99 and record["steps"] == 400 + 200 + 50
    assert np.std(record["test_scores"] / 1e30) == pytest.approx(3**-0.5, rel=0.15)


def test_diagnostics_show_a_q_that_explodes_but_stays_finite():
    def greedy_for_more(t):
        return t.reward + 3 * t.next_value

    size = TINY | {"steps": 1_500, "evaluations": 10, "learning_rate": 0.3, "target_period": 10, "hidden": (16, 16)}
    runs = rso.run("CartPole-v1", ["baseline", greedy_for_more, "random"], **size)
    last = runs.diagnostics.groupby("method").last()
    assert list(runs.diagnostics) == ["method", "trial", "step", "loss", "q", "gap"] and len(runs.diagnostics) == 20
    assert not runs.scores.diverged.any() and last.q["greedy_for_more"] > 1e5 > 1e3 > last.q["baseline"]
    assert runs.plot_diagnostics().axes[1].get_yscale() == "symlog"


def test_the_final_policy_is_stored_tested_again_and_shown(tmp_path):
    runs = rso.run("CartPole-v1", ["baseline", "random"], **TINY | {"test_episodes": 5})
    runs.save(tmp_path / "kept")
    for each in (runs, rso.load(tmp_path / "kept")):
        assert each.retest().drop(columns="test_spread").equals(runs.scores)
        assert each.retest(max_steps=3, test_episodes=2).test.tolist() == [3, 3]
    assert Image.open(io.BytesIO(each.animate("baseline").data)).n_frames > 6
    refused = {
        "DDQN's are in `diagnostics`": lambda: runs.gaps,
        "how their episodes ended": runs.endings,
        "not a table": lambda: runs.policy("baseline"),
        "no setting of a network's test": lambda: runs.retest(hidden=3),
    }
    for words, call in refused.items():
        with pytest.raises(ValueError, match=words):
            call()


@pytest.mark.parametrize(
    ("agent", "problem", "methods", "settings", "message"),
    [
        ("ddpg", "CartPole-v1", None, {}, "continuous, bounded actions.*try agent='ddqn'"),
        ("ddqn", "Pendulum-v1", None, {}, "discrete actions.*try agent='ddpg'"),
        ("ddqn", "FrozenLake-v1", None, {}, "FlattenObservation"),
        ("ddpg", "Hoper-v5", None, {}, "unknown problem"),
        ("dqn", "Hopper-v5", None, {}, "Did you mean 'ddqn'"),
        ("ddpg", "Hopper-v5", "consistent", {}, "unknown method of DDPG"),
        ("ddqn", "CartPole-v1", "sarsa", {}, "unknown method of DDQN"),
        ("ddpg", "Hopper-v5", ["random", "random"], {}, "more than one"),
        ("ddpg", "Hopper-v5", None, {"sigmaa": 1}, "Did you mean 'sigma'"),
        ("ddpg", "Hopper-v5", None, {"sigma": -1}, "sigma must be at least 0"),
        ("ddqn", "CartPole-v1", None, {"convolutions": [(8, 3, 1)]}, "don't fit"),
        ("ddqn", "CartPole-v1", None, {"convolutions": [8, 3, 1]}, "filters, size, stride"),
        ("ddpg", "Hopper-v5", None, {"steps": 5, "evaluations": 6}, "at least evaluations"),
        ("ddqn", "BreakoutNoFrameskip-v4", None, {"replay_size": 1e7}, "65.7 GiB"),
        ("ddpg", "Hopper-v5", None, {"keep": "checkpoint"}, "needs a cache"),
        ("ddqn", "CartPole-v1", "baseline", {"alpha": 0.8}, "learning_rate"),
    ],
)
def test_bad_input_is_refused_at_once(agent, problem, methods, settings, message):
    with pytest.raises(ValueError, match=message):
        rso.run(problem, methods, agent=agent, cache=None, **settings)


def test_a_missing_simulator_names_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(ModuleNotFoundError, match=r"need mujoco.*pip install -e '\.\[deep\]'"):
        jobs("ddpg", "Hopper-v5", None, {})


def test_missing_jax_names_its_command():
    code = "import sys, rso; sys.modules['jax'] = None; rso.run('Hopper-v5', agent='ddpg')"
    assert (
        "need jax. In the project's folder" in subprocess.run([sys.executable, "-c", code], stderr=-1).stderr.decode()
    )


def test_keys_hold_across_processes_and_importing_loads_no_jax():
    code = "import sys, rso.deep; assert 'jax' not in sys.modules; from rso.deep.job import jobs\n"
    code += f"for problem, (agent, *rest) in {CASES}.items(): print(jobs(agent, problem, *rest, None)[0].about.key)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [job_for(problem).about.key for problem in CASES] and "None" not in printed
