"""What the deep agents share: replay, the loop, checkpoints, records and the checks of input."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("jax")

from rso import deep
from rso.deep import checkpoint, environments, training
from rso.deep.replay import Replay, padded
from rso.results.runs import Runs
from rso.running.runner import collect
from rso.tabular.job import Cancelled

BRIEF = {"steps": 600, "evaluations": 3, "test_episodes": 2, "curve_episodes": 1, "max_steps": 70, "replay_size": 250}
DDQN = {"learning_starts": 50, "epsilon_steps": 100, "target_period": 30}
ATARI = {"steps": 300, "evaluations": 1, "test_episodes": 1, "convolutions": [(2, 8, 8)], "hidden": 8, "max_steps": 90}
CASES = {
    "Hopper-v5": ("ddpg", "expected", BRIEF),
    "MinAtar/Breakout-v0": ("ddqn", "uniform_0_2", BRIEF | DDQN | {"hidden": 8, "update_period": 4}),
    "BreakoutNoFrameskip-v4": ("ddqn", "surrogate", BRIEF | DDQN | ATARI),
}


def job_for(problem, folder=None):
    agent, method, settings = CASES[problem]
    return deep.jobs(agent, problem, method, settings, folder)[0]


def same(first, second):
    np.testing.assert_equal(first | {"seconds": 0}, second | {"seconds": 0})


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


class Idle:
    saved, stack, frame, action = (), 1, np.zeros(1, np.float32), np.zeros(1, np.float32)

    def act(self, state, rng, step):
        return self.action, self.action

    def test_action(self, state, rng):
        return self.action

    def learn(self, replay, steps):
        self.replay = replay
        return True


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
    (job,), agent = deep.jobs("ddpg", Counter, "baseline", settings, None), Idle()
    record = training.train(agent, job.make, job.settings, 0, 0, None, lambda: False)
    batch = agent.replay.sample(np.random.default_rng(0), 500)
    found = set(zip(batch.states.ravel(), batch.next_states.ravel(), batch.terminals, strict=True))
    assert found == {(2, 3, True)} | {(time, time + 1, False) for time in range(5)}
    expected = {"period_scores": [3, 5, 3, 5], "period_test_scores": [3, 3, 3, 4], "test_scores": [3, 5]}
    expected |= {"train": 5, "test": 4, "best_train": 5, "best_test": 4, "steps": 16 + 9 + 8, "diverged_at": -1}
    same(record, expected)


@pytest.mark.parametrize("problem", CASES)
def test_a_resumed_run_equals_an_unbroken_one(problem, tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "LEG", 150)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    states, save = [], checkpoint.save

    def watch(path, parts):
        save(path, parts)
        with np.load(path) as archive:
            states.append([array for array in archive.values() if not np.array_equal(array, parts[-1].seconds)])

    job = job_for(problem, tmp_path)
    monkeypatch.setattr(checkpoint, "save", watch)
    unbroken, _ = job.run(0, 0, lambda: False)
    pauses = len(states)
    for _ in range(pauses):
        with pytest.raises(Cancelled):
            job.run(0, 0, lambda: True)
    resumed, _ = job.run(0, 0, lambda: False)
    same(unbroken, resumed)
    np.testing.assert_equal(states[:pauses], states[pauses:])
    assert pauses > 1 and not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_damaged_checkpoint_restarts_the_trial(tmp_path, caplog):
    job = job_for("Hopper-v5", tmp_path)
    job.checkpoint(0, 0).parent.mkdir(parents=True)
    job.checkpoint(0, 0).write_bytes(b"cut short")
    same(job.run(0, 0, lambda: False)[0], job.run(0, 0, lambda: False)[0])
    assert "damaged" in caplog.text


def test_workers_give_the_same_trials_and_the_store_keeps_them(tmp_path):
    jobs = deep.jobs("ddpg", "Hopper-v5", ["expected", "random"], BRIEF, tmp_path)
    trials = collect(jobs, 2, 0, 2, tmp_path)
    same(trials[1].record, jobs[0].run(0, 1, lambda: False)[0])
    assert trials[0].record["test"] != trials[1].record["test"]
    again = collect(deep.jobs("ddpg", "Hopper-v5", ["expected", "random"], BRIEF, tmp_path), 2, 0, 1, tmp_path)
    assert again[0].record["seconds"] == trials[0].record["seconds"] > 0
    runs = Runs(again)
    assert list(runs.curves.step) == [200, 400, 600] * 2 and runs.reduced
    assert runs.about["changed"] == ["max_steps", "replay_size"]


class Huge(Counter):
    def step(self, action):
        observation, _, terminated, truncated, info = super().step(action)
        return observation, 1e30 * action[0], terminated, truncated, info


def test_a_diverged_run_is_kept_and_plays_at_random():
    settings = {"steps": 400, "max_steps": 1, "evaluations": 1, "test_episodes": 200, "hidden": 4}
    record, _ = deep.jobs("ddpg", Huge, "baseline", settings, None)[0].run(0, 0, lambda: False)
    assert record["diverged_at"] == 99 and record["steps"] == 600
    assert np.std(record["test_scores"] / 1e30) == pytest.approx(3**-0.5, rel=0.15)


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
        ("ddpg", "Hopper-v5", None, {"steps": 5}, "at least evaluations"),
    ],
)
def test_bad_input_is_refused_at_once(agent, problem, methods, settings, message):
    with pytest.raises(ValueError, match=message):
        deep.jobs(agent, problem, methods, settings, None)


@pytest.mark.parametrize("missing", ["jax", "mujoco"])
def test_a_missing_extra_names_its_command(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ModuleNotFoundError, match=rf"need {missing}.*pip install -e '\.\[deep\]'"):
        deep.jobs("ddpg", "Hopper-v5", None, {}, None)


def test_keys_hold_across_processes_and_importing_loads_no_jax():
    code = "import sys, rso.deep; assert 'jax' not in sys.modules\n"
    code += f"for problem, (agent, *rest) in {CASES}.items(): print(rso.deep.jobs(agent, problem, *rest, None)[0].key)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [job_for(problem).key for problem in CASES] and "None" not in printed


def test_a_worker_without_the_stores_folder_trains_without_checkpoints(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    without, _ = job_for("Hopper-v5", tmp_path / "file").run(0, 0, lambda: False)
    assert "training goes on without it" in caplog.text
    same(without, job_for("Hopper-v5").run(0, 0, lambda: False)[0])


def test_removing_a_checkpoint_spares_the_result_of_another_run(tmp_path):
    for name in ("trial.checkpoint", "trial.77.part", "trial.npz"):
        (tmp_path / name).touch()
    checkpoint.remove(tmp_path / "trial.checkpoint")
    assert [path.name for path in tmp_path.iterdir()] == ["trial.npz"]
